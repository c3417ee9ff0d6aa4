#include "vae/analogy/picture.hpp"

#include <algorithm>
#include <cmath>

#include "vae/training/training_set.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_pictures_to_average = 1024;
constexpr std::int64_t most_numbers = std::int64_t{1} << 26;  // In a table, or in one average.

double mean_square(const Picture& picture) {
  return mean_squared_difference(picture, picture.blank());
}

// Blurs along the middle axis of values [outer, length, inner].
std::vector<float> blur_axis(const std::vector<float>& values, std::int64_t length,
                             std::int64_t inner, double deviation) {
  const auto reach = static_cast<std::int64_t>(std::ceil(2.5 * deviation));
  std::vector<float> result(values.size()), weights(length);
  for (std::int64_t at = 0; at < length; ++at) {
    const std::int64_t first = std::max<std::int64_t>(0, at - reach);
    const std::int64_t last = std::min(length, at + reach + 1);
    float total = 0;
    for (std::int64_t from = first; from < last; ++from) {
      const double distance = static_cast<double>(from - at) / deviation;
      total += weights[from] = static_cast<float>(std::exp(-distance * distance / 2));
    }
    for (std::int64_t start = 0; start < std::ssize(values); start += length * inner) {
      for (std::int64_t from = first; from < last; ++from) {
        add_scaled(&result[start + at * inner], &values[start + from * inner],
                   weights[from] / total, inner);
      }
    }
  }
  return result;
}

}  // namespace

Picture::Picture(const ImageSet& images, std::int64_t row)
    : Picture(images.height(), images.width(), images.channels()) {
  std::ranges::transform(images.picture(row), values.begin(),
                         [](std::uint8_t level) { return static_cast<float>(level) / 255; });
  if (channels == 4) multiply_by_alpha(values.data(), height * width);
}

void Picture::append_to(std::vector<std::uint8_t>& pixels) const {
  pixels.resize(pixels.size() + values.size());
  store_levels(clipped(*this).values.data(), &pixels[pixels.size() - values.size()], height * width,
               channels);
}

void Picture::add(const Picture& other, double factor) {
  add_scaled(values.data(), other.values.data(), static_cast<float>(factor), size());
}

Picture clipped(Picture picture) {
  for (float& value : picture.values) value = std::clamp(value, 0.F, 1.F);
  return picture;
}

double mean_squared_difference(const Picture& first, const Picture& second) {
  double total = 0;
  for (std::int64_t at = 0; at < first.size(); ++at) {
    const double difference = first.values[at] - second.values[at];
    total += difference * difference;
  }
  return total / static_cast<double>(first.size());
}

Picture blurred(const Picture& picture, double deviation) {
  Picture result = picture;
  result.values = blur_axis(result.values, result.width, result.channels, deviation);
  result.values =
      blur_axis(result.values, result.height, result.width * result.channels, deviation);
  return result;
}

double PixelStatistics::variance() const { return mean_square(deviation); }

double PixelStatistics::sampling_error() const { return variance() / static_cast<double>(count); }

// This is Welford's method.
PixelStatistics pixel_statistics(const ImageSet& images) {
  Picture mean(images, 0), deviation = mean.blank();
  for (std::int64_t row = 1; row < images.count(); ++row) {
    const Picture picture(images, row);
    for (std::int64_t at = 0; at < mean.size(); ++at) {
      const float step = picture.values[at] - mean.values[at];
      mean.values[at] += step / static_cast<float>(row + 1);
      deviation.values[at] += step * (picture.values[at] - mean.values[at]);
    }
  }
  const auto freedom = static_cast<float>(std::max<std::int64_t>(1, images.count() - 1));
  for (float& value : deviation.values) value = std::sqrt(std::max(0.F, value) / freedom);
  return {mean, deviation, images.count()};
}

double squared_error(const PixelStatistics& drawn, const PixelStatistics& real) {
  Picture pattern = drawn.deviation.blank();
  pattern.add(drawn.deviation,
              std::sqrt(mean_square(real.deviation) / (mean_square(drawn.deviation) + 1e-12)));
  const double error = mean_squared_difference(drawn.mean, real.mean) +
                       mean_squared_difference(pattern, real.deviation);
  // The real pictures' own statistics are uncertain, and no method is to blame for that. But an
  // error far below that uncertainty cannot be shown.
  const double noise = 1.5 * real.sampling_error();
  return std::max(error - noise, noise / 2) + least_squared_error;
}

std::vector<std::int64_t> known_combinations(const StatisticsTable& table) {
  std::vector<std::int64_t> known;
  for (std::int64_t combination = 0; combination < std::ssize(table); ++combination) {
    if (table[combination]) known.push_back(combination);
  }
  return known;
}

StatisticsTable statistics_table(const TrainingSet& set) {
  const std::int64_t room =
      std::max<std::int64_t>(2, most_numbers / picture_shape(set.images).size());
  const std::vector<std::int64_t> counts = set.counts();
  const std::int64_t seen = std::ssize(counts) - std::ranges::count(counts, 0);
  StatisticsTable table(counts.size());
  std::int64_t met = 0;
  for (const auto& [combination, rows] : set.rows_by_combination()) {
    if (met++ * room % seen >= room) continue;
    const ImageSet pictures =
        set.pictures(evenly_spaced(rows, std::min(most_pictures_to_average, room)));
    table[combination] = std::make_shared<PixelStatistics>(pixel_statistics(pictures));
  }
  return table;
}

}  // namespace polyad
