#include "plot/chart.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

#include "plot/scale.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr double margin = 18;
constexpr double title_size = 14;
constexpr double label_size = 11;
constexpr double tick_size = 10;
constexpr double legend_row = 20;
constexpr double key_width = 26;

// In units of x. Unless the series sets it, it leaves a gap between the two closest bars.
double bar_width(const Series& series) {
  if (series.size > 0) return series.size;
  double closest = 1;
  for (std::size_t i = 1; i < series.points.size(); ++i) {
    const double distance = std::abs(series.points[i].x - series.points[i - 1].x);
    closest = i == 1 ? distance : std::min(closest, distance);
  }
  return 0.8 * closest;
}

std::pair<Scale, Scale> fit_scales(const Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  bool has_bars = false;
  for (const Series& series : chart.series) {
    const bool bars = series.mark == Mark::bars;
    const double half = bars ? bar_width(series) / 2 : 0;
    for (const Point point : series.points) {
      if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
      xs.push_back(point.x - half);
      if (bars) xs.push_back(point.x + half);
      ys.push_back(point.y);
    }
    has_bars = has_bars || bars;
  }
  if (has_bars) ys.push_back(0);
  return {Scale(chart.x, xs), Scale(chart.y, ys, has_bars)};
}

void draw_key(Canvas& canvas, Point left, const Series& series) {
  const Point center{left.x + 10, left.y};
  if (series.mark == Mark::bars) {
    canvas.fill({center.x - 7, center.y - 6, center.x + 7, center.y + 6}, series.color, 0.75);
    return;
  }
  if (series.mark != Mark::dots) canvas.line({{left, {left.x + 20, left.y}}}, series.color, 2.2);
  if (series.mark != Mark::line) canvas.dot(center, 4, series.color);
}

// Draws the title and, in rows below it, the legend. Returns where they end.
double draw_heading(Canvas& canvas, const Chart& chart) {
  const double right = static_cast<double>(chart.width) - margin;
  Point pen{margin, margin};
  if (!chart.title.empty()) {
    const double room = right - margin;
    const double size =
        std::clamp(0.999 * room / text_length(chart.title, 1), tick_size, title_size);
    canvas.text({margin, margin + title_size / 2}, fit_text(chart.title, size, room),
                {.size = size, .bold = true});
    pen.y += title_size + 12;
  }
  for (const Series& series : chart.series) {
    if (series.label.empty()) continue;
    const std::string label = fit_text(series.label, label_size, right - margin - key_width);
    const double length = key_width + text_length(label, label_size);
    if (pen.x > margin && pen.x + length > right) pen = {margin, pen.y + legend_row};
    const Point left{pen.x, pen.y + legend_row / 2};
    if (pen.y > 0.25 * static_cast<double>(chart.height)) {
      canvas.text(left, "and more", {.size = label_size, .color = colors::muted});
      return pen.y + legend_row + 6;
    }
    draw_key(canvas, left, series);
    canvas.text({left.x + key_width, left.y}, label, {.size = label_size});
    pen.x += length + 18;
  }
  return pen.x > margin ? pen.y + legend_row + 6 : pen.y;
}

double longest_label(const std::vector<Tick>& ticks) {
  double length = 0;
  for (const Tick& tick : ticks) length = std::max(length, text_length(tick.label, tick_size));
  return length;
}

// The part of a chart inside its axes. Having its own canvas clips what is drawn on it.
class PlotArea {
 public:
  PlotArea(const Box& box, const Scale& x, const Scale& y)
      : size_{box.right - box.left, box.bottom - box.top},
        canvas_(static_cast<std::int64_t>(size_.x), static_cast<std::int64_t>(size_.y)),
        x_(x),
        y_(y) {}

  PixelView view() const { return canvas_.view(); }

  void draw_grid(const std::vector<Tick>& x_ticks, const std::vector<Tick>& y_ticks) {
    for (const Tick& tick : x_ticks) {
      const double x = std::floor(tick.position * size_.x);
      canvas_.fill({x, 0, x + 1, size_.y}, colors::faint);
    }
    for (const Tick& tick : y_ticks) {
      const double y = std::floor((1 - tick.position) * size_.y);
      canvas_.fill({0, y, size_.x, y + 1}, colors::faint);
    }
  }

  // The higher the chart's dot_density(), the smaller and fainter the dots are.
  void draw(const Series& series, double density) {
    if (series.mark == Mark::bars) return draw_bars(series);
    std::vector<Point> placed(series.points.size());
    std::transform(series.points.begin(), series.points.end(), placed.begin(),
                   [&](Point point) { return place(point); });
    if (series.mark == Mark::dots) {
      const bool sized = series.size > 0;
      const double radius = sized ? series.size : std::lerp(3.2, 1.0, density);
      const double opacity = sized ? 0.9 : std::lerp(0.7, 0.25, density);
      for (const Point point : placed) canvas_.dot(point, radius, series.color, opacity);
      return;
    }
    const double thickness = series.size > 0 ? series.size : 2;
    canvas_.line(placed, series.color, thickness);
    if (series.mark == Mark::line_and_dots) {
      for (const Point point : placed) canvas_.dot(point, thickness + 1.6, series.color);
    }
  }

 private:
  Point place(Point point) const {
    return {x_.position(point.x) * size_.x, (1 - y_.position(point.y)) * size_.y};
  }

  void draw_bars(const Series& series) {
    const double half = bar_width(series) / 2;
    const double zero = place({0, 0}).y;
    const double base = std::isfinite(zero) ? zero : size_.y;
    for (const Point point : series.points) {
      const Point first = place({point.x - half, point.y});
      const Point second = place({point.x + half, point.y});
      const double gap = second.x - first.x > 4 ? 1 : 0;
      canvas_.fill({std::round(first.x) + gap, std::min(first.y, base), std::round(second.x),
                    std::max(first.y, base)},
                   series.color, 0.75);
    }
  }

  Point size_;
  Canvas canvas_;
  Scale x_, y_;
};

// 0 for up to 300 dots in the chart, rising to 1 for 60,000.
double dot_density(const Chart& chart) {
  std::size_t dots = 1;
  for (const Series& series : chart.series) {
    if (series.mark == Mark::dots) dots += series.points.size();
  }
  return std::clamp(std::log10(static_cast<double>(dots) / 300) / 2.3, 0.0, 1.0);
}

void label_axes(Canvas& canvas, const Chart& chart, const Box& box,
                const std::vector<Tick>& x_ticks, const std::vector<Tick>& y_ticks) {
  const double width = box.right - box.left;
  const double height = box.bottom - box.top;
  for (const Tick& tick : x_ticks) {
    const double room =
        chart.x.categories.empty() ? width : width / static_cast<double>(x_ticks.size());
    const std::string label = fit_text(tick.label, tick_size, room - 4);
    const double rightmost =
        static_cast<double>(chart.width) - 2 - text_length(label, tick_size) / 2;
    canvas.text({std::min(box.left + tick.position * width, rightmost), box.bottom + 14}, label,
                {.size = tick_size, .color = colors::muted, .align = Align::center});
  }
  for (const Tick& tick : y_ticks) {
    canvas.text({box.left - 8, box.bottom - tick.position * height},
                fit_text(tick.label, tick_size, box.left - 10),
                {.size = tick_size, .color = colors::muted, .align = Align::end});
  }
  canvas.text({box.left + width / 2, box.bottom + 38}, fit_text(chart.x.label, label_size, width),
              {.size = label_size, .align = Align::center});
  canvas.text({margin + label_size / 2, box.top + height / 2},
              fit_text(chart.y.label, label_size, height),
              {.size = label_size, .align = Align::center, .upward = true});
}

}  // namespace

Canvas draw(const Chart& chart) {
  require(chart.width >= 240 && chart.height >= 200, "a chart needs at least 240 by 200 pixels");
  Canvas canvas(chart.width, chart.height);
  const Point size{static_cast<double>(chart.width), static_cast<double>(chart.height)};
  const auto [x, y] = fit_scales(chart);

  Box box{.top = draw_heading(canvas, chart) + 4,
          .right = size.x - margin - 4,
          .bottom = size.y - margin - (chart.x.label.empty() ? 20 : 42)};
  const std::vector<Tick> y_ticks = y.ticks((box.bottom - box.top) / 42);
  box.left = margin + (chart.y.label.empty() ? 0 : label_size + 12) +
             std::ceil(std::min(longest_label(y_ticks), size.x / 3)) + 8;
  const double width = box.right - box.left;
  const double tick_room = std::max(60.0, longest_label(x.ticks(width / 60)) + 24);
  const std::vector<Tick> x_ticks = x.ticks(width / tick_room);

  PlotArea area(box, x, y);
  area.draw_grid(x_ticks, y_ticks);
  const double density = dot_density(chart);
  for (const Series& series : chart.series) area.draw(series, density);
  canvas.paste(area.view(), static_cast<std::int64_t>(box.left),
               static_cast<std::int64_t>(box.top));
  canvas.frame(box, {173, 181, 189});
  label_axes(canvas, chart, box, x_ticks, y_ticks);
  return canvas;
}

Series ellipse(Point mean, double variance_x, double covariance, double variance_y,
               double deviations, Color color) {
  // The image of a circle under the Cholesky factor [[a, 0], [b, c]] of the covariance.
  const double a = std::sqrt(std::max(variance_x, 0.0));
  const double b = a > 0 ? covariance / a : 0;
  const double c = std::sqrt(std::max(variance_y - b * b, 0.0));
  constexpr int corners = 120;
  Series outline{.mark = Mark::line, .color = color};
  for (int i = 0; i <= corners; ++i) {
    const double angle = 2 * std::numbers::pi * i / corners;
    const Point circle{deviations * std::cos(angle), deviations * std::sin(angle)};
    outline.points.push_back({mean.x + a * circle.x, mean.y + b * circle.x + c * circle.y});
  }
  return outline;
}

Series histogram(std::span<const double> values, std::int64_t bins, Color color) {
  std::vector<double> finite;
  std::copy_if(values.begin(), values.end(), std::back_inserter(finite),
               [](double value) { return std::isfinite(value); });
  Series bars{.mark = Mark::bars, .color = color};
  if (finite.empty()) return bars;

  const auto count = static_cast<double>(finite.size());
  if (bins <= 0) bins = std::lround(std::clamp(1.5 * std::sqrt(count), 5.0, 80.0));
  const auto [least, most] = std::minmax_element(finite.begin(), finite.end());
  const double width = (*most - *least) / static_cast<double>(bins);
  if (!std::isnormal(width)) {
    bars.size = 1;
    bars.points = {{*least, 1}};
    return bars;
  }
  bars.size = width;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    bars.points.push_back({*least + (static_cast<double>(bin) + 0.5) * width, 0});
  }
  for (const double value : finite) {
    const auto bin = static_cast<std::int64_t>((value - *least) / width);
    bars.points[std::min(bin, bins - 1)].y += 1 / (count * width);
  }
  return bars;
}

}  // namespace polyad
