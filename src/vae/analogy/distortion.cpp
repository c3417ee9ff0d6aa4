#include "vae/analogy/distortion.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace polyad {
namespace {

constexpr double most_log_stretch = 0.2, most_turn = 0.2, most_log_brightness = 0.3;

// The two pixels of a line between which a place lies, for linear interpolation.
struct Neighbours {
  Neighbours(float place, std::int64_t length) {
    const float inside = std::clamp(place, 0.F, static_cast<float>(length - 1));
    first = static_cast<std::int64_t>(inside);
    second = std::min(first + 1, length - 1);
    fraction = inside - static_cast<float>(first);
  }

  float blend(float at_first, float at_second) const {
    return at_first + fraction * (at_second - at_first);
  }

  std::int64_t first, second;
  float fraction;
};

// picture [height, width, channels] -> to, of the same shape. `shape` is that of the whole batch.
// Each pixel of the result is looked up at the place that the inverse distortion takes it to.
void distort_one(const float* picture, const Shape& shape, const Distortion& how, float* to) {
  const std::int64_t rows = shape[1], columns = shape[2], channels = shape[3];
  const double middle_y = static_cast<double>(rows - 1) / 2;
  const double middle_x = static_cast<double>(columns - 1) / 2;
  const double cosine = std::cos(how.turn), sine = std::sin(how.turn);
  const double y_scale = 1 / how.taller, x_scale = (how.mirrored ? -1 : 1) / how.wider;
  const auto brighter = static_cast<float>(how.brighter);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const double y = static_cast<double>(row) - middle_y - how.down;
      const double x = static_cast<double>(column) - middle_x - how.right;
      const Neighbours down(static_cast<float>(middle_y + (cosine * y - sine * x) * y_scale), rows);
      const Neighbours across(static_cast<float>(middle_x + (cosine * x + sine * y) * x_scale),
                              columns);
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto along = [&](std::int64_t line) {
          const float* const levels = picture + line * columns * channels + channel;
          return across.blend(levels[across.first * channels], levels[across.second * channels]);
        };
        *to++ = brighter * down.blend(along(down.first), along(down.second));
      }
    }
  }
}

}  // namespace

Distortion random_distortion(double most_shift, Rng& rng) {
  const auto within = [&](double bound) { return bound * (2 * rng.uniform() - 1); };
  return {.down = within(most_shift),
          .right = within(most_shift),
          .taller = std::exp(within(most_log_stretch)),
          .wider = std::exp(within(most_log_stretch)),
          .turn = within(most_turn),
          .brighter = std::exp(within(most_log_brightness))};
}

Tensor distort(const Tensor& pictures, std::span<const Distortion> distortions) {
  const Shape& shape = pictures.shape();
  const std::int64_t size = shape[1] * shape[2] * shape[3];
  Tensor result = empty(shape);
  const float* const from = pictures.values<float>().data();
  float* const to = result.mutable_values<float>().data();
  for (std::int64_t at = 0; at < std::ssize(distortions); ++at) {
    distort_one(from + at * size, shape, distortions[at], to + at * size);
  }
  return result;
}

}  // namespace polyad
