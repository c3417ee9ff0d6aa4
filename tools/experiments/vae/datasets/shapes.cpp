// Picture sets that need no files.

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "experiments/vae/datasets.hpp"
#include "experiments/vae/streams.hpp"
#include "plot/canvas.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

enum class Figure { circle, square, triangle, cross, ring };

// The approximate distance of a point from the outline of a figure of radius 1. It is negative
// inside the figure.
double outline_distance(Figure figure, double x, double y) {
  const double across = std::abs(x), down = std::abs(y);
  switch (figure) {
    case Figure::circle: return std::hypot(x, y) - 0.95;
    case Figure::square: return std::max(across, down) - 0.82;
    case Figure::triangle: return std::max(0.866 * across - 0.5 * (y - 0.2), y - 0.2) - 0.58;
    case Figure::cross: return std::max(std::max(across, down) - 1, std::min(across, down) - 0.3);
    case Figure::ring: return std::abs(std::hypot(x, y) - 0.78) - 0.22;
  }
  return 0;
}

// Draws the figure with a random size, place, turn and brightness.
// -> pixel [size, size, 3]
void draw_figure(Figure figure, Color color, bool large, std::int64_t size, Rng& rng,
                 std::uint8_t* pixel) {
  const auto around = [&rng](double middle, double reach) {
    return middle + reach * (2 * rng.uniform() - 1);
  };
  const auto side = static_cast<double>(size);
  const double radius = side * around(large ? 0.34 : 0.21, 0.02);
  const double middle_x = side * around(0.5, 0.08), middle_y = side * around(0.5, 0.08);
  const double turn = around(0, 0.3), brightness = around(0.87, 0.13);
  const double cosine = std::cos(turn) / radius, sine = std::sin(turn) / radius;
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t column = 0; column < size; ++column) {
      const double x = static_cast<double>(column) + 0.5 - middle_x;
      const double y = static_cast<double>(row) + 0.5 - middle_y;
      const double distance =
          outline_distance(figure, cosine * x + sine * y, cosine * y - sine * x);
      const double cover = brightness * std::clamp(0.5 - radius * distance, 0.0, 1.0);
      for (const double full : {color.red, color.green, color.blue}) {
        *pixel++ = static_cast<std::uint8_t>(std::lrint(cover * full));
      }
    }
  }
}

// Gives the pictures the combinations in turn, so that all are equally common.
void label_in_turn(std::vector<Attribute>& attributes, std::int64_t count) {
  std::int64_t stride = 1;
  for (Attribute& attribute : attributes) {
    const std::int64_t extent = std::ssize(attribute.values);
    for (std::int64_t row = 0; row < count; ++row) {
      attribute.labels.push_back(static_cast<std::int32_t>(row / stride % extent));
    }
    stride *= extent;
  }
}

}  // namespace

LabelledImages draw_shapes(const ShapesOptions& options) {
  require(options.count > 0, "the count of shapes must be positive, not ", options.count);
  require(options.size >= 8 && options.size <= largest_vae_side, "shapes need a size from 8 to ",
          largest_vae_side, ", not ", options.size);
  const Shape shape{options.count, options.size, options.size, 3};
  std::vector<std::uint8_t> pixels(shape.size());
  std::vector<Attribute> attributes{
      {"shape", {"circle", "square", "triangle", "cross", "ring"}, {}},
      {"colour", {"orange", "purple", "green"}, {}},
      {"size", {"small", "large"}, {}}};
  label_in_turn(attributes, options.count);
  std::vector<Color> palette;
  for (const std::string& name : attributes[1].values) palette.push_back(named_color(name).value());

  parallel_for(options.count, [&](std::int64_t row, int /*worker*/) {
    Rng rng = experiment_rng(options.seed, ExperimentStream::shapes, row);
    draw_figure(static_cast<Figure>(attributes[0].labels[row]), palette[attributes[1].labels[row]],
                attributes[2].labels[row] == 1, options.size, rng,
                &pixels[row * options.size * options.size * 3]);
  });
  return {{shape, std::move(pixels)}, {std::move(attributes), {}}};
}

LabelledImages draw_noise(const Shape& shape, std::uint64_t seed) {
  Rng rng = experiment_rng(seed, ExperimentStream::shapes);
  std::vector<std::uint8_t> pixels(shape.size());
  for (std::uint8_t& level : pixels) level = static_cast<std::uint8_t>(rng.bits());
  std::vector<Attribute> attributes{
      {"digit", {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}, {}},
      {"letter", {"a", "b", "c"}, {}}};
  label_in_turn(attributes, shape[0]);
  return {{shape, std::move(pixels)}, {std::move(attributes), {}}};
}

}  // namespace polyad
