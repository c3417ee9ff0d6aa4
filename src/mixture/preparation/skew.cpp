#include "mixture/preparation/skew.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "decompose/matrix.hpp"

namespace polyad::mixture {
namespace {

// A column is summed up by this many of its quantiles, so its length does not matter.
constexpr Index points = 100;
using Quantiles = std::array<double, points>;

// The log-likelihood of two Gaussians, after a few steps of EM from a cut at that quantile.
double likelihood_of_two(const Quantiles& values, Index cut, double floor) {
  Quantiles upper{};  // The responsibilities of the upper Gaussian.
  std::fill(upper.begin() + cut, upper.end(), 1.0);
  double likelihood = 0;
  for (int step = 0; step < 6; ++step) {
    std::array<Quantiles, 2> logs;
    for (int j = 0; j < 2; ++j) {
      double count = 1e-9, first = 0, second = 0;
      for (Index i = 0; i < points; ++i) {
        const double weight = j == 1 ? upper[i] : 1 - upper[i];
        count += weight;
        first += weight * values[i];
        second += weight * values[i] * values[i];
      }
      const double mean = first / count;
      const double variance = std::max(second / count - mean * mean, floor);
      const double constant = std::log(count / points / std::sqrt(variance));
      for (Index i = 0; i < points; ++i) {
        logs[j][i] = constant - (values[i] - mean) * (values[i] - mean) / variance / 2;
      }
    }
    likelihood = 0;
    for (Index i = 0; i < points; ++i) {
      const double larger = std::max(logs[0][i], logs[1][i]);
      const double total = 1 + std::exp(-std::abs(logs[1][i] - logs[0][i]));
      upper[i] = logs[1][i] == larger ? 1 / total : 1 - 1 / total;
      likelihood += larger + std::log(total);
    }
  }
  return likelihood;
}

// The log-likelihood of the quantiles, less the BIC's price of a second Gaussian if that is better.
double score(const Quantiles& quantiles, const ColumnTransform& transform) {
  Quantiles values;
  std::ranges::transform(quantiles, values.begin(), [&](double x) { return transform.apply(x); });
  double mean = 0, variance = 0, jacobian = 0;
  for (const double value : values) mean += value / points;
  for (const double value : values) variance += (value - mean) * (value - mean) / points;
  for (double& value : values) value = (value - mean) / std::sqrt(variance);
  for (const double x : quantiles) jacobian += transform.log_slope(x) - std::log(variance) / 2;
  double best = -points / 2.0;
  for (const Index cut : {points / 4, 3 * points / 4}) {
    best = std::max(best, likelihood_of_two(values, cut, 1e-4) - 1.5 * std::log(points));
  }
  return best + jacobian;
}

Quantiles quantiles_of(std::span<const double> sorted) {
  Quantiles quantiles;
  for (Index i = 0; i < points; ++i)
    quantiles[i] = sorted[(2 * i + 1) * std::ssize(sorted) / (2 * points)];
  return quantiles;
}

// A transform would stretch the steps between coarsely rounded values unevenly, and the place of a
// much repeated value without end.
bool is_continuous(const Quantiles& quantiles, Index count) {
  constexpr Index least_distinct = 25, most_repeats = 15;
  Index distinct = 1;
  for (Index i = 1; i < points; ++i) {
    if (i >= most_repeats && quantiles[i] == quantiles[i - most_repeats]) return false;
    distinct += quantiles[i] > quantiles[i - 1] ? 1 : 0;
  }
  return distinct >= std::min(least_distinct, count / 2);
}

}  // namespace

ColumnTransform transform_for(std::span<const double> sorted) {
  constexpr Index least_values = 30;
  const Index count = std::ssize(sorted);
  if (count < least_values) return {};
  const Quantiles quantiles = quantiles_of(sorted);
  if (!is_continuous(quantiles, count)) return {};
  // A transform must gain 3 nats on the quantiles, and on the rows too if those are fewer.
  const double least_gain =
      3 * std::max(1.0, static_cast<double>(points) / static_cast<double>(count));

  // The logarithm starts a little beyond the end of the shorter tail.
  const double median = quantiles[points / 2];
  const bool leans_right = quantiles.back() - median > median - quantiles.front();
  const double end = leans_right ? sorted.front() : sorted.back();
  // New rows may fall a little beyond that end, and rows at a sensor's limit would gain by being
  // stretched away from the others. So the logarithm stays nearly straight over the first few.
  const Index at_end = std::ranges::count(sorted, end);
  const Index straight = std::max({2 * at_end, count / 500, Index{5}});
  const double reach = std::abs(sorted[leans_right ? straight : count - 1 - straight] - end);
  const double least_margin =
      std::max(at_end > 1 ? 2 * reach : reach, 1e-6 * std::abs(median - end));
  ColumnTransform best;
  double best_score = score(quantiles, {}) + least_gain;
  for (double margin = 2 * std::abs(median - end); margin >= least_margin; margin /= 2.5) {
    const double width = leans_right ? margin / 2 : -margin / 2;
    const ColumnTransform transform{end - 2 * width, width,
                                    2 + (sorted.back() - sorted.front()) / std::abs(width)};
    if (const double found = score(quantiles, transform); found > best_score) {
      best = transform;
      best_score = found;
    }
  }
  return best;
}

}  // namespace polyad::mixture
