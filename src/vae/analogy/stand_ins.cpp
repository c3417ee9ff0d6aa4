#include "vae/analogy/stand_ins.hpp"

#include <algorithm>
#include <cmath>

namespace polyad {
namespace {

// The difference of two means has twice the variance of one, and a correction must be clear of it.
constexpr double noise_multiple = 4;

// The statistics of the source's pictures after the edit.
PixelStatistics edited_statistics(const PixelStatistics& source, const Edit& edit) {
  const Picture mean = edit(source.mean);
  Picture above = source.mean;
  above.add(source.deviation, 1);
  Picture deviation = edit(above);
  deviation.add(mean, -1);
  for (float& value : deviation.values) value = std::abs(value);
  return {clipped(mean), deviation, source.count};
}

// Moves the mean to `wanted`, wherever they differ by more than chance. This is a Wiener filter.
// Without it, the noise of the examples' means would be stamped on every stand-in as a ghost.
Picture corrected_mean(const PixelStatistics& edited, const Picture& wanted) {
  Picture power = wanted.blank(), noise = wanted.blank();
  for (std::int64_t at = 0; at < wanted.size(); ++at) {
    const float step = wanted.values[at] - edited.mean.values[at];
    const float deviation = edited.deviation.values[at];
    power.values[at] = step * step;
    noise.values[at] = deviation * deviation / static_cast<float>(edited.count);
  }
  const double window = static_cast<double>(std::max(wanted.height, wanted.width)) / 16;
  power = blurred(power, window);
  noise = blurred(noise, window);
  Picture result = edited.mean;
  for (std::int64_t at = 0; at < wanted.size(); ++at) {
    const double floor = edited.count > 1 ? least_squared_error : 0;
    const double gain =
        1 - noise_multiple * (noise.values[at] + floor) / (power.values[at] + 1e-12);
    result.values[at] +=
        static_cast<float>(std::max(0.0, gain)) * (wanted.values[at] - result.values[at]);
  }
  return result;
}

// Where the mean moves from `from` to `to`, every picture goes the same fraction of its way to
// black or to white, so that none needs clipping. This is the fraction that remains.
float remaining_contrast(float from, float to) {
  if (to == from) return 1;
  return to < from ? to / from : (1 - to) / (1 - from);
}

}  // namespace

void Forecast::make_stand_ins(const ImageSet& sources, std::vector<std::uint8_t>& pixels) const {
  for (std::int64_t row = 0; row < sources.count(); ++row) {
    Picture picture = clipped(edit(Picture(sources, row)));
    for (std::int64_t at = 0; at < picture.size(); ++at) {
      const float from = edited_mean.values[at], to = expected.mean.values[at];
      picture.values[at] = to + remaining_contrast(from, to) * (picture.values[at] - from);
    }
    picture.append_to(pixels);
  }
}

std::optional<Forecast> blend(std::span<const Analogy> analogies, const Calibration& calibration,
                              const StatisticsTable& seen) {
  const Analogy* best = nullptr;
  std::vector<double> weights;
  double total = 0, most = 0;
  for (const Analogy& analogy : analogies) {
    const std::optional<double> factor = calibration[analogy.mode];
    total += weights.emplace_back(factor ? std::pow(*factor * analogy.misfit, -2) : 0);
    if (weights.back() <= most) continue;
    most = weights.back();
    best = &analogy;
  }
  if (best == nullptr) return std::nullopt;
  Picture mean = best->mean.blank();
  for (std::size_t index = 0; index < weights.size(); ++index) {
    mean.add(analogies[index].mean, weights[index] / total);
  }

  Forecast forecast{best->source, best->edit};
  forecast.expected = edited_statistics(*seen[best->source], best->edit);
  forecast.edited_mean = forecast.expected.mean;
  forecast.expected.mean = corrected_mean(forecast.expected, clipped(mean));
  for (std::int64_t at = 0; at < mean.size(); ++at) {
    forecast.expected.deviation.values[at] *=
        remaining_contrast(forecast.edited_mean.values[at], forecast.expected.mean.values[at]);
  }

  // The analogies' own errors count, and so does how far they disagree with each other.
  forecast.doubt = 1 / std::sqrt(total);
  for (std::size_t index = 0; index < weights.size(); ++index) {
    forecast.doubt += weights[index] / total * mean_squared_difference(analogies[index].mean, mean);
  }
  return forecast;
}

}  // namespace polyad
