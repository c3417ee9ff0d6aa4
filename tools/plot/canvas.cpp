#include "plot/canvas.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plot/font.hpp"
#include "polyad/images.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_pixels = std::int64_t{1} << 28;

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

// Calls visit(x, y) for each pixel of the canvas that the box touches.
template <class Visit>
void for_each_pixel(const Canvas& canvas, const Box& box, const Visit& visit) {
  if (!(box.left < box.right && box.top < box.bottom)) return;
  const auto within = [](double position, std::int64_t extent) {
    return static_cast<std::int64_t>(std::clamp(position, 0.0, static_cast<double>(extent)));
  };
  const std::int64_t left = within(box.left, canvas.width());
  const std::int64_t right = within(std::ceil(box.right), canvas.width());
  const std::int64_t bottom = within(std::ceil(box.bottom), canvas.height());
  for (std::int64_t y = within(box.top, canvas.height()); y < bottom; ++y) {
    for (std::int64_t x = left; x < right; ++x) visit(x, y);
  }
}

Box box_around(const Segment& segment, double margin) {
  const auto& [from, to] = segment;
  return {std::min(from.x, to.x) - margin, std::min(from.y, to.y) - margin,
          std::max(from.x, to.x) + margin, std::max(from.y, to.y) + margin};
}

// The fraction of a pixel that lies within `radius` of the segment, estimated from the distance of
// the pixel's centre.
double coverage(const Segment& segment, double radius, std::int64_t x, std::int64_t y) {
  const Point along{segment.to.x - segment.from.x, segment.to.y - segment.from.y};
  const Point offset{static_cast<double>(x) + 0.5 - segment.from.x,
                     static_cast<double>(y) + 0.5 - segment.from.y};
  const double squared_length = along.x * along.x + along.y * along.y;
  const double projection = offset.x * along.x + offset.y * along.y;
  const double nearest = squared_length > 0 ? std::clamp(projection / squared_length, 0.0, 1.0) : 0;
  const Point gap{offset.x - nearest * along.x, offset.y - nearest * along.y};
  const double fraction = radius + 0.5 - std::sqrt(gap.x * gap.x + gap.y * gap.y);
  return fraction > 0 ? std::min(fraction, 1.0) : 0;
}

// How much of a pixel's width or height lies between `low` and `high`.
double overlap(std::int64_t pixel, double low, double high) {
  const auto start = static_cast<double>(pixel);
  return std::min(start + 1, high) - std::max(start, low);
}

}  // namespace

Color series_color(std::int64_t index) {
  // The first five are from Okabe and Ito's set for colour-blind readers.
  static constexpr std::array<Color, 10> palette = {{{0, 114, 178},
                                                     {230, 159, 0},
                                                     {0, 158, 115},
                                                     {204, 121, 167},
                                                     {213, 94, 0},
                                                     {112, 78, 180},
                                                     {64, 186, 220},
                                                     {140, 98, 70},
                                                     {150, 170, 40},
                                                     {90, 100, 112}}};
  const auto position = static_cast<std::uint64_t>(index);
  const Color base = palette[position % palette.size()];
  // Later rounds through the palette are darker, then lighter.
  const auto shade = [round = position / palette.size() % 3](int level) {
    return static_cast<std::uint8_t>(round == 0 ? level : level * 3 / 5 + (round == 2 ? 102 : 0));
  };
  return {shade(base.red), shade(base.green), shade(base.blue)};
}

std::vector<NamedColor> named_colors() {
  return {{"orange", {255, 165, 0}}, {"purple", {160, 32, 240}}, {"green", {0, 200, 0}},
          {"red", {255, 0, 0}},      {"blue", {0, 0, 255}},      {"yellow", {255, 255, 0}},
          {"cyan", {0, 255, 255}},   {"magenta", {255, 0, 255}}, {"pink", {255, 150, 200}},
          {"white", {255, 255, 255}}};
}

std::optional<Color> named_color(std::string_view name) {
  for (const NamedColor& each : named_colors()) {
    if (each.name == name) return each.color;
  }
  return std::nullopt;
}

double text_length(std::string_view text, double size) { return letter(text).length * size; }

std::string fit_text(std::string_view text, double size, double length) {
  if (text_length(text, size) <= length) return std::string(text);
  double left = length - text_length("...", size);
  std::size_t kept = 0;
  for (std::size_t end = 1; end < text.size(); ++end) {
    if ((text[end] & 0xC0) == 0x80) continue;  // This byte continues a character of UTF-8.
    left -= text_length(text.substr(kept, end - kept), size);
    if (left < 0) break;
    kept = end;
  }
  return join_text(text.substr(0, kept), "...");
}

Canvas::Canvas(std::int64_t width, std::int64_t height, Color background)
    : width_(width), height_(height) {
  require(width > 0 && height > 0 && width <= most_pixels / height, "cannot draw a picture of ",
          width, " by ", height, " pixels; the limit is ", most_pixels, " pixels in all");
  pixels_.resize(3 * width * height);
  for (std::size_t i = 0; i < pixels_.size(); i += 3) {
    pixels_[i] = background.red;
    pixels_[i + 1] = background.green;
    pixels_[i + 2] = background.blue;
  }
}

Color Canvas::at(std::int64_t x, std::int64_t y) const {
  require(x >= 0 && x < width_ && y >= 0 && y < height_, "the canvas has no pixel at ", x, ", ", y);
  const std::uint8_t* pixel = &pixels_[3 * (y * width_ + x)];
  return {pixel[0], pixel[1], pixel[2]};
}

void Canvas::blend(std::int64_t x, std::int64_t y, Color color, double opacity) {
  std::uint8_t* level = &pixels_[3 * (y * width_ + x)];
  for (const std::uint8_t target : {color.red, color.green, color.blue}) {
    *level = static_cast<std::uint8_t>(std::lround(*level + opacity * (target - *level)));
    ++level;
  }
}

void Canvas::fill(const Box& box, Color color, double opacity) {
  for_each_pixel(*this, box, [&](std::int64_t x, std::int64_t y) {
    blend(x, y, color, opacity * overlap(x, box.left, box.right) * overlap(y, box.top, box.bottom));
  });
}

void Canvas::frame(const Box& box, Color color, double thickness) {
  fill({box.left - thickness, box.top - thickness, box.right + thickness, box.top}, color);
  fill({box.left - thickness, box.bottom, box.right + thickness, box.bottom + thickness}, color);
  fill({box.left - thickness, box.top, box.left, box.bottom}, color);
  fill({box.right, box.top, box.right + thickness, box.bottom}, color);
}

void Canvas::dot(Point center, double radius, Color color, double opacity) {
  const Segment spot{center, center};
  for_each_pixel(*this, box_around(spot, radius + 0.5), [&](std::int64_t x, std::int64_t y) {
    blend(x, y, color, opacity * coverage(spot, radius, x, y));
  });
}

// Each pixel is painted up to the largest coverage of any segment, so joints are no darker.
void Canvas::stroke(std::span<const Segment> segments, Color color, double thickness) {
  std::vector<std::pair<std::int64_t, double>> covered;
  for (const Segment& segment : segments) {
    const Box reach = box_around(segment, thickness / 2 + 0.5);
    for_each_pixel(*this, reach, [&](std::int64_t x, std::int64_t y) {
      const double fraction = coverage(segment, thickness / 2, x, y);
      if (fraction > 0) covered.emplace_back(y * width_ + x, fraction);
    });
  }
  std::sort(covered.begin(), covered.end());
  for (std::size_t i = 0; i < covered.size(); ++i) {
    const auto [pixel, fraction] = covered[i];
    const bool is_largest = i + 1 == covered.size() || covered[i + 1].first != pixel;
    if (is_largest) blend(pixel % width_, pixel / width_, color, fraction);
  }
}

void Canvas::line(std::span<const Point> points, Color color, double thickness) {
  std::vector<Segment> segments;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (is_finite(points[i - 1]) && is_finite(points[i])) {
      segments.push_back({points[i - 1], points[i]});
    }
  }
  stroke(segments, color, thickness);
}

void Canvas::text(Point anchor, std::string_view text, const TextStyle& style) {
  Lettering lettering = letter(text);
  const double fraction = style.align == Align::start ? 0 : style.align == Align::center ? 0.5 : 1;
  const auto place = [&](Point point) {
    const double along = (point.x - fraction * lettering.length) * style.size;
    const double across = point.y * style.size;
    return style.upward ? Point{anchor.x + across, anchor.y - along}
                        : Point{anchor.x + along, anchor.y + across};
  };
  for (Segment& segment : lettering.strokes) segment = {place(segment.from), place(segment.to)};
  stroke(lettering.strokes, style.color, style.size * (style.bold ? 0.165 : 0.125));
}

void Canvas::paste(const PixelView& picture, std::int64_t left, std::int64_t top,
                   std::int64_t zoom) {
  const Shape shape{picture.height, picture.width, picture.channels};
  require((picture.channels == 1 || picture.channels == 3 || picture.channels == 4) && zoom > 0 &&
              shape.size() == std::ssize(picture.pixels),
          "cannot draw ", picture.pixels.size(), " bytes as a picture of shape ", shape);
  const Box target{static_cast<double>(left), static_cast<double>(top),
                   static_cast<double>(left + zoom * picture.width),
                   static_cast<double>(top + zoom * picture.height)};
  for_each_pixel(*this, target, [&](std::int64_t x, std::int64_t y) {
    const std::int64_t source = (y - top) / zoom * picture.width + (x - left) / zoom;
    const std::uint8_t* const pixel = &picture.pixels[source * picture.channels];
    const int alpha = picture.channels == 4 ? pixel[3] : 255;
    // Both white and black shapes show on these greys.
    const int behind = ((x - left) / 8 + (y - top) / 8) % 2 == 0 ? 200 : 176;
    for (std::int64_t channel = 0; channel < 3; ++channel) {
      pixels_[3 * (y * width_ + x) + channel] = static_cast<std::uint8_t>(
          (pixel[channel % picture.channels] * alpha + behind * (255 - alpha) + 127) / 255);
    }
  });
}

void Canvas::save_png(const std::string& path) const {
  write_png(path, ImageSet({1, height_, width_, 3}, pixels_, nullptr));
}

Canvas arrange(std::span<const Canvas> panels, std::int64_t columns) {
  require(!panels.empty() && columns > 0, "there are no panels to arrange");
  std::int64_t width = 0;
  std::int64_t height = 0;
  for (const Canvas& panel : panels) {
    width = std::max(width, panel.width());
    height = std::max(height, panel.height());
  }
  const std::int64_t count = std::ssize(panels);
  Canvas sheet(std::min(count, columns) * width, (count + columns - 1) / columns * height);
  for (std::int64_t i = 0; i < count; ++i) {
    sheet.paste(panels[i].view(), i % columns * width, i / columns * height);
  }
  return sheet;
}

}  // namespace polyad
