// Single pictures as plain numbers, and the statistics of a combination's pictures.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

struct TrainingSet;

/// sum [count] += factor * terms [count]. It works in blocks, because at -O2 compilers vectorise
/// only loops of a fixed length.
inline void add_scaled(float* __restrict sum, const float* __restrict terms, float factor,
                       std::int64_t count) {
  constexpr std::int64_t block = 4;
  std::int64_t at = 0;
  for (; at + block <= count; at += block) {
    for (std::int64_t i = 0; i < block; ++i) sum[at + i] += factor * terms[at + i];
  }
  for (; at < count; ++at) sum[at] += factor * terms[at];
}

/// With four channels, the colours are multiplied by alpha, as they are for the networks.
struct Picture {
  std::int64_t height = 0, width = 0, channels = 0;
  std::vector<float> values;  ///< [height, width, channels], as intensities from 0 to 1.

  Picture() = default;
  Picture(std::int64_t rows, std::int64_t columns, std::int64_t depth)
      : height(rows), width(columns), channels(depth), values(rows * columns * depth) {}
  Picture(const ImageSet& images, std::int64_t row);

  std::int64_t size() const { return std::ssize(values); }
  float* pixel(std::int64_t y, std::int64_t x) { return &values[(y * width + x) * channels]; }
  const float* pixel(std::int64_t y, std::int64_t x) const {
    return &values[(y * width + x) * channels];
  }
  /// A black picture of the same shape.
  Picture blank() const { return {height, width, channels}; }
  void add(const Picture& other, double factor);
  /// Rounds it to bytes, as an ImageSet holds them.
  void append_to(std::vector<std::uint8_t>& pixels) const;
};

/// An error of one level in 255, squared. Smaller ones cannot be seen.
constexpr double least_squared_error = 1.0 / (255 * 255);

Picture clipped(Picture picture);  ///< To the range from 0 to 1.
double mean_squared_difference(const Picture& first, const Picture& second);
/// A Gaussian blur, whose deviation is in pixels.
Picture blurred(const Picture& picture, double deviation);

/// The mean and the standard deviation at each pixel, over `count` pictures.
struct PixelStatistics {
  Picture mean, deviation;
  std::int64_t count = 0;

  double variance() const;  ///< The mean over the pixels.
  /// The expected squared error of `mean`, which comes from having only so many pictures.
  double sampling_error() const;
};

PixelStatistics pixel_statistics(const ImageSet& images);

/// How far drawn pictures are from real ones, as a squared error for each number of a picture. It
/// compares their means, and where in the picture they vary. How much they vary in all is left out,
/// because the decoder limits that whichever way it was taught.
double squared_error(const PixelStatistics& drawn, const PixelStatistics& real);

/// An entry for each combination, which is null where its pictures are not known.
using StatisticsTable = std::vector<std::shared_ptr<const PixelStatistics>>;

std::vector<std::int64_t> known_combinations(const StatisticsTable& table);

/// If all of them would take too much memory, it has evenly spaced combinations only.
StatisticsTable statistics_table(const TrainingSet& set);

}  // namespace polyad
