#include <cmath>
#include <limits>
#include <numbers>

#include "plot/chart.hpp"
#include "plot/picture_grid.hpp"
#include "plot/scale.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Words = std::vector<std::string>;
constexpr Color black{0, 0, 0}, green{0, 255, 0}, blue{0, 0, 255};
constexpr double infinity = std::numeric_limits<double>::infinity();

// How much black is on a white canvas, in pixels.
double ink(const Canvas& canvas) {
  double total = 0;
  for (const std::uint8_t level : canvas.view().pixels) total += (255 - level) / (3 * 255.0);
  return total;
}

// The box around the pixels of exactly this colour.
Box extent_of(const Canvas& canvas, Color color) {
  Box box{infinity, infinity, -infinity, -infinity};
  const std::uint8_t* pixel = canvas.view().pixels.data();
  for (int y = 0; y < canvas.height(); ++y) {
    for (int x = 0; x < canvas.width(); ++x, pixel += 3) {
      if (Color{pixel[0], pixel[1], pixel[2]} != color) continue;
      box = {std::fmin(box.left, x), std::fmin(box.top, y), std::fmax(box.right, x + 1), y + 1.0};
    }
  }
  return box;
}

Words tick_labels(const ChartAxis& axis, const std::vector<double>& values) {
  Words labels;
  for (const Tick& tick : Scale(axis, values).ticks(6)) labels.push_back(tick.label);
  return labels;
}

TEST_CASE("shapes cover their area, and are clipped to the canvas", "[drawing]") {
  Canvas canvas(40, 30);
  double area = 0;
  SECTION("a box") {
    canvas.fill({-5, 2.25, 10.5, 4}, black);
    area = 10.5 * 1.75;
  }
  SECTION("a dot") {
    canvas.dot({20.3, 14.8}, 6, black, 0.5);
    area = 18 * std::numbers::pi;
  }
  SECTION("a line that doubles back, and has a gap") {
    canvas.line({{{-1e9, 9.3}, {1e9, 9.3}, {0, 9.3}, {std::nan(""), 0}, {5, 25}}}, black, 2);
    area = 80;
  }
  canvas.dot({infinity, 0}, 3, black);
  canvas.dot({std::nan(""), 3}, 3, black);
  CHECK(ink(canvas) == Approx(area).epsilon(0.01));
}

TEST_CASE("a chequerboard shows through a transparent picture", "[drawing]") {
  const std::vector<std::uint8_t> pixels{255, 0, 0, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 128};
  Canvas canvas(32, 8);
  canvas.paste({pixels, 1, 4, 4}, 0, 0, 8);
  CHECK(canvas.at(0, 0) == Color{255, 0, 0});
  CHECK(canvas.at(8, 0) == Color{176, 176, 176});
  CHECK(canvas.at(16, 0) == Color{200, 200, 200});
  CHECK(canvas.at(24, 0) == Color{88, 88, 88});
}

TEST_CASE("text lies at its anchor, and takes any bytes", "[drawing]") {
  Canvas canvas(200, 200);
  canvas.text({150, 20}, "HELLO", {.size = 20, .color = blue, .align = Align::end});
  canvas.text({30, 190}, "HELLO", {.size = 20, .color = green, .upward = true});
  const Box level = extent_of(canvas, blue), upward = extent_of(canvas, green);
  CHECK(level.left == Approx(150 - text_length("HELLO", 20)).margin(2));
  CHECK(level.top == Approx(10).margin(1));
  CHECK(level.bottom == Approx(30).margin(1));
  CHECK(upward.bottom - upward.top == Approx(level.right - level.left).margin(1));

  CHECK(text_length("Émile \xF0\x9F\x98\x80\n\x7F\xC3", 10) == text_length("Emile ? ??", 10));
  CHECK(fit_text("short", 10, 100) == "short");
  CHECK(fit_text("éééééééé", 10, text_length("eee...", 10) + 1) == "ééé...");
}

TEST_CASE("ticks fall on round numbers, with the digits that tell them apart", "[drawing]") {
  CHECK(tick_labels({}, {0.3, 9.8}) == Words{"0", "2", "4", "6", "8", "10"});
  CHECK(tick_labels({}, {-0.1, 0.1}) == Words{"-0.10", "-0.05", "0", "0.05", "0.10"});
  CHECK(tick_labels({}, {1000.001, 1000.004}) ==
        Words{"1000.001", "1000.002", "1000.003", "1000.004"});
  CHECK(tick_labels({}, {1e20, 4e20}) == Words{"1e+20", "2e+20", "3e+20", "4e+20"});
  CHECK(tick_labels({.whole_numbers = true}, {1, 3}) == Words{"1", "2", "3"});
  CHECK(tick_labels({.logarithmic = true}, {-1, 0, 0.1, 100}) == Words{"0.1", "1", "10", "100"});
  CHECK(tick_labels({.categories = {"a", "b"}}, {}) == Words{"a", "b"});
  for (const std::vector<double>& values : {std::vector<double>{},
                                            {5},
                                            {1e-320, 0},
                                            {1e18, 1e18 + 128},
                                            {-1e308, 1e300, -1e300, infinity}}) {
    CHECK(tick_labels({}, values).size() >= 2);
    CHECK(tick_labels({.logarithmic = true}, values).size() >= 2);
  }
}

TEST_CASE("a chart puts points where its axes say", "[drawing]") {
  const Chart chart{.x = {.low = 0, .high = 4},
                    .y = {.logarithmic = true, .low = 1, .high = 1e4},
                    .series = {{Mark::line, {{-9, 1e3}, {9, 1e3}}, blue},
                               {Mark::line, {{1, 1e-9}, {1, 1e9}}, green}},
                    .width = 300,
                    .height = 240};
  const Canvas canvas = draw(chart);
  const Box across = extent_of(canvas, blue), down = extent_of(canvas, green);
  CHECK((down.left - across.left) / (across.right - across.left) == Approx(0.25).margin(0.01));
  CHECK((across.top - down.top) / (down.bottom - down.top) == Approx(0.25).margin(0.01));
  CHECK(across.left > 20);  // Clipped at the axes.

  const Canvas sheet = arrange({{canvas, draw(Chart{.width = 240, .height = 200}), canvas}}, 2);
  CHECK(sheet.width() == 600);
  CHECK(extent_of(sheet, green).bottom == down.bottom + 240);
}

TEST_CASE("ellipses and histograms have their defining properties", "[drawing]") {
  for (const Point point : ellipse({1, 2}, 4, 1, 0.5, 3, black).points) {
    const double x = point.x - 1, y = point.y - 2;
    CHECK(0.5 * x * x - 2 * x * y + 4 * y * y == Approx(9));  // The inverse covariance.
  }
  const Series bars = histogram(std::vector<double>{0, 0.5, 1, 4, infinity}, 2, black);
  REQUIRE(bars.points.size() == 2);
  CHECK(bars.size == 2);
  CHECK(bars.points[0].y == 0.375);
  CHECK(bars.points[1].x == 3);
  CHECK(histogram(std::vector<double>{7, 7}, 0, black).points.size() == 1);
}

TEST_CASE("a grid enlarges its pictures, and frames only the tile that asks for it", "[drawing]") {
  const std::uint8_t grey[] = {9, 9}, greens[] = {0, 255, 0, 0, 255, 0};
  const GridTile plain{{{grey, 1, 2, 1}}};
  PictureGrid grid{.title = "Grid",
                   .columns = 2,
                   .tiles = {plain, {}, {{{greens, 1, 2, 3}}, true}},
                   .row_labels = {"first", "second"},
                   .column_labels = {"a label too long to lie flat", "b"},
                   .zoom = 10};
  const Canvas canvas = draw(grid);
  const Box picture = extent_of(canvas, green), frame = extent_of(canvas, colors::alert);
  CHECK(picture.right - picture.left == 20);
  CHECK(picture.bottom - picture.top == 10);
  CHECK(picture.left - frame.left == 5);
  CHECK(frame.bottom - picture.bottom == 5);
  CHECK(extent_of(canvas, {9, 9, 9}).left == picture.left);
  CHECK(extent_of(canvas, {9, 9, 9}).bottom < frame.top);

  grid.row_labels.pop_back();
  CHECK_REJECTS(draw(grid), "2 rows");
  CHECK_REJECTS(Canvas(1 << 20, 1 << 20), "limit");
}

TEST_CASE("a caption lies above its own picture, in room made for it", "[drawing]") {
  const std::uint8_t greens[] = {0, 255, 0}, blues[] = {0, 0, 255}, whites[] = {255, 255, 255};
  PictureGrid grid{.tiles = {{{{greens, 1, 1, 3}}}, {{{whites, 1, 1, 3}, {blues, 1, 1, 3}}}}};
  const Canvas plain = draw(grid);
  grid.tiles[1].captions = {{}, {"HELLO", "a line that is much too long for its picture"}};
  const Canvas canvas = draw(grid);
  const Box above = extent_of(canvas, green), picture = extent_of(canvas, blue);
  CHECK(above.top == extent_of(plain, green).top);
  CHECK(ink(canvas) > ink(plain) + 100);

  Canvas covered = canvas;
  covered.fill({picture.left, above.bottom, picture.right, picture.top}, {255, 255, 255});
  CHECK(ink(covered) == Approx(ink(plain)).margin(0.01));
}

}  // namespace
}  // namespace polyad::testing
