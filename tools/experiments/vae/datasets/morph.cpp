// Thinning and thickening strokes, by the method of Morpho-MNIST (Castro et al. 2019).

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "experiments/vae/datasets.hpp"
#include "experiments/vae/streams.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::int64_t zoom = 4;
constexpr float thinning = 0.7F, thickening = 1.0F;  // Fractions of half the stroke's thickness.

// The enlarged picture, with a border of one pixel.
struct Plane {
  std::int64_t height, width;
  std::vector<float> values = std::vector<float>(height * width);

  float& at(std::int64_t y, std::int64_t x) { return values[y * width + x]; }
};

// Enlarges the picture bilinearly. The result is 1 where that is above the middle of the picture's
// range of levels, and otherwise 0.
// levels [height, width] -> [zoom * height + 2, zoom * width + 2]
Plane strokes_of(std::span<const std::uint8_t> levels, std::int64_t height, std::int64_t width) {
  const auto [darkest, brightest] = std::ranges::minmax(levels);
  const auto level = [&](std::int64_t y, std::int64_t x) -> std::int64_t {
    return levels[std::clamp<std::int64_t>(y, 0, height - 1) * width +
                  std::clamp<std::int64_t>(x, 0, width - 1)];
  };
  constexpr std::int64_t unit = 2 * zoom;  // Positions count half pixels of the enlargement.
  Plane plane{zoom * height + 2, zoom * width + 2};
  for (std::int64_t y = 0; y < zoom * height; ++y) {
    const std::int64_t row = (2 * y + 1 + zoom) / unit, lower = (2 * y + 1 + zoom) % unit;
    for (std::int64_t x = 0; x < zoom * width; ++x) {
      const std::int64_t column = (2 * x + 1 + zoom) / unit, right = (2 * x + 1 + zoom) % unit;
      const auto along = [&](std::int64_t at) {
        return (unit - right) * level(at, column - 1) + right * level(at, column);
      };
      const std::int64_t blend = (unit - lower) * along(row - 1) + lower * along(row);
      plane.at(y + 1, x + 1) = 2 * blend > unit * unit * (darkest + brightest) ? 1 : 0;
    }
  }
  return plane;
}

// Each pixel's distance to the nearest one that holds `target`. This is the chamfer transform: one
// sweep forwards and one backwards carry the distances from neighbour to neighbour.
Plane distances_to(float target, Plane plane) {
  // With these lengths for a step, the result is within 4% of the Euclidean distance.
  constexpr float far = 1e6F, straight = 0.96F, diagonal = 1.36F;
  for (float& value : plane.values) value = value == target ? 0 : far;
  const std::int64_t width = plane.width, last = std::ssize(plane.values) - width - 2;
  for (const std::int64_t direction : {1, -1}) {
    for (std::int64_t done = 0; done < last - width; ++done) {
      float* const here = &plane.values[direction > 0 ? width + 1 + done : last - done];
      const float* const before = here - direction * width;
      *here = std::min({*here, std::min(here[-direction], *before) + straight,
                        std::min(before[-1], before[1]) + diagonal});
    }
  }
  return plane;
}

// `depth` is each pixel's distance to the background. Its ridges are the stroke's skeleton, and the
// mean depth along them is half of the stroke's thickness.
float half_thickness(Plane& depth) {
  float total = 0, count = 0;
  for (std::int64_t y = 1; y + 1 < depth.height; ++y) {
    for (std::int64_t x = 1; x + 1 < depth.width; ++x) {
      const float here = depth.at(y, x);
      const float around = std::max(
          {depth.at(y - 1, x), depth.at(y + 1, x), depth.at(y, x - 1), depth.at(y, x + 1)});
      if (here == 0 || here < around) continue;
      total += here;
      ++count;
    }
  }
  return count > 0 ? total / count : 0;
}

// Dilates or erodes the enlarged strokes, and averages them down to the picture's size again.
// -> pixel [height, width]
void morph_picture(const ImageSet& images, std::int64_t row, bool thick, std::uint8_t* pixel) {
  const Plane strokes = strokes_of(images.picture(row), images.height(), images.width());
  Plane distance = distances_to(0, strokes);
  const float radius = std::floor((thick ? thickening : thinning) * half_thickness(distance));
  if (thick) distance = distances_to(1, strokes);
  for (std::int64_t y = 0; y < images.height(); ++y) {
    for (std::int64_t x = 0; x < images.width(); ++x) {
      std::int64_t covered = 0;
      for (std::int64_t part = 0; part < zoom * zoom; ++part) {
        const bool near =
            distance.at(zoom * y + part / zoom + 1, zoom * x + part % zoom + 1) <= radius;
        covered += near == thick ? 1 : 0;
      }
      *pixel++ = static_cast<std::uint8_t>(255 * covered / (zoom * zoom));
    }
  }
}

}  // namespace

LabelledImages morph(const LabelledImages& source, std::uint64_t seed,
                     const ProgressCallback& progress) {
  const ImageSet& images = source.images;
  require(images.channels() == 1, "morphing needs grey pictures; morph first and tint afterwards");
  Attribute thickness{"thickness", {"thin", "thick"}, std::vector<std::int32_t>(images.count())};
  Rng rng = experiment_rng(seed, ExperimentStream::morph);
  for (std::int32_t& label : thickness.labels) label = static_cast<std::int32_t>(rng.below(2));
  LabelledImages result{{}, source.labels};
  add_attribute(result.labels, thickness);

  constexpr std::int64_t between_reports = 1000;
  std::vector<std::uint8_t> pixels(images.shape().size());
  for (std::int64_t first = 0; first < images.count(); first += between_reports) {
    const std::int64_t count = std::min(between_reports, images.count() - first);
    parallel_for(count, [&](std::int64_t index, int /*worker*/) {
      const std::int64_t row = first + index;
      morph_picture(images, row, thickness.labels[row] == 1,
                    &pixels[row * images.height() * images.width()]);
    });
    if (progress) progress({"morphing", first + count, images.count(), ""});
  }
  result.images = {images.shape(), std::move(pixels)};
  return result;
}

}  // namespace polyad
