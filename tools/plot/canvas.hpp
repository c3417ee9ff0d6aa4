// An RGB picture to draw on. Coordinates are in pixels from the top left corner, and whatever
// falls outside is clipped.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace polyad {

struct Color {
  std::uint8_t red = 0, green = 0, blue = 0;
  bool operator==(const Color&) const = default;
};

namespace colors {
inline constexpr Color paper{255, 255, 255};
inline constexpr Color ink{33, 37, 41};
inline constexpr Color muted{108, 117, 125};
inline constexpr Color faint{228, 231, 235};
inline constexpr Color alert{214, 39, 60};
}  // namespace colors

/// Colours that are easy to tell apart, for any index.
Color series_color(std::int64_t index);

struct NamedColor {
  std::string name;
  Color color;
};

/// The colours that a label may name, such as "orange".
std::vector<NamedColor> named_colors();
std::optional<Color> named_color(std::string_view name);

struct Point {
  double x = 0, y = 0;
};

struct Segment {
  Point from, to;
};

struct Box {
  double left = 0, top = 0, right = 0, bottom = 0;
};

/// Borrowed pixels of shape (height, width, channels), with 1 channel (grey), 3 (RGB) or 4 (RGBA).
struct PixelView {
  std::span<const std::uint8_t> pixels;
  std::int64_t height = 0, width = 0, channels = 0;
};

enum class Align { start, center, end };

struct TextStyle {
  double size = 11;  ///< The height of a capital letter.
  Color color = colors::ink;
  Align align = Align::start;  ///< Which part of the text lies at the anchor.
  bool upward = false;         ///< Turned to read from bottom to top.
  bool bold = false;
};

double text_length(std::string_view text, double size);
/// The text, cut short with "..." if it is longer than `length`.
std::string fit_text(std::string_view text, double size, double length);

/// Everything but pictures is antialiased.
class Canvas {
 public:
  Canvas(std::int64_t width, std::int64_t height, Color background = colors::paper);

  std::int64_t width() const { return width_; }
  std::int64_t height() const { return height_; }
  PixelView view() const { return {pixels_, height_, width_, 3}; }
  Color at(std::int64_t x, std::int64_t y) const;

  void fill(const Box& box, Color color, double opacity = 1);
  /// A border that lies just outside the box.
  void frame(const Box& box, Color color, double thickness = 1);
  void dot(Point center, double radius, Color color, double opacity = 1);
  /// Joins the points, leaving a gap at any that is not finite.
  void line(std::span<const Point> points, Color color, double thickness = 1);
  /// One line of UTF-8. The anchor is at half the height of a capital letter.
  void text(Point anchor, std::string_view text, const TextStyle& style = {});
  /// Each pixel becomes a square of `zoom` by `zoom`. Transparent parts show a chequerboard.
  void paste(const PixelView& picture, std::int64_t left, std::int64_t top, std::int64_t zoom = 1);

  void save_png(const std::string& path) const;

 private:
  void stroke(std::span<const Segment> segments, Color color, double thickness);
  void blend(std::int64_t x, std::int64_t y, Color color, double opacity);

  std::int64_t width_;
  std::int64_t height_;
  std::vector<std::uint8_t> pixels_;
};

/// Puts the panels side by side in reading order, `columns` to a row.
Canvas arrange(std::span<const Canvas> panels, std::int64_t columns);

}  // namespace polyad
