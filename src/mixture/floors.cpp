// How narrow a component may become. On a value that many rows share, the likelihood grows without
// bound as a variance shrinks, and the best mixture then sorts rows by that value alone.
#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "mixture/survey.hpp"

namespace polyad::mixture {
namespace {

constexpr double usual_share = 1e-6;
constexpr double least_share = 1e-11;  // Below this, rounding would swamp a variance.

// The variance of the Gaussian whose densest quarter is as wide as that of the sorted values.
// Unlike their variance, it is not inflated by outliers or by the gaps between clusters.
double local_variance(std::span<const double> sorted) {
  constexpr double normal_width = 0.637;
  const std::size_t quarter = std::max<std::size_t>(sorted.size() / 4, 1);
  double width = sorted.empty() ? 0 : sorted.back() - sorted.front();
  for (std::size_t i = quarter; i < sorted.size(); ++i) {
    width = std::min(width, sorted[i] - sorted[i - quarter]);
  }
  return std::pow(width / normal_width, 2);
}

double floor_of(Values values) {
  if (values.empty()) return usual_share;
  std::ranges::sort(values);
  Values steps;
  std::span<const double> commonest;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::find_if(run, values.end(), [&](double value) { return value > *run; });
    if (end - run > std::ssize(commonest)) commonest = {run, end};
    if (end != values.end()) steps.push_back(*end - *run);
    run = end;
  }
  if (steps.empty()) return usual_share;
  const auto count = static_cast<double>(values.size());
  const double mode_share = static_cast<double>(commonest.size() - 1) / count;
  const bool is_rounded = static_cast<double>(steps.size() + 1) < 0.9 * count;
  const auto mode = values.begin() + (commonest.data() - values.data());
  if (commonest.size() > 1) values.erase(mode, mode + std::ssize(commonest));
  const double spread = local_variance(values);

  // Rounding to a step of h spreads a value by h^2 / 12.
  const auto step = steps.begin() + (std::ssize(steps) - 1) / 4;
  std::ranges::nth_element(steps, step);
  const double rounding = is_rounded ? *step * *step / 12 : 0;
  const double crowding = mode_share * mode_share * spread;
  return std::max({least_share, usual_share * std::min(spread, 1.0), rounding, crowding});
}

}  // namespace

Limits fixed_limits(const Survey& survey, double share) {
  const Values& scale = survey.scaling.scale;
  Limits limits{Values(scale.size(), std::max(share, least_share)), {}, false};
  const double largest = std::ranges::max(scale);
  for (const double each : scale) limits.sizes.push_back(std::pow(each / largest, 2));
  return limits;
}

Limits automatic_limits(const Survey& survey, const Rows& sample) {
  Limits limits = fixed_limits(survey, usual_share);
  limits.distrust_spikes = true;
  Matrix columns(sample.columns(), sample.count());
  sample.for_each([&](const Visit& visit) {
    for (Index c = 0; c < sample.columns(); ++c) {
      std::copy_n(line(visit.block.lines<double>(), c), visit.block.rows(),
                  &columns(c, visit.first_row));
    }
    for (const Gap& gap : visit.block.gaps()) columns(gap.column, visit.first_row + gap.row) = NAN;
  });
  // A few thousand values show a column's rounding as well as all of them.
  const Index kept = std::min<Index>(sample.count(), 2048);
  parallel_for(sample.columns(), [&](Index c, int /*worker*/) {
    Values values;
    for (Index i = 0; i < kept; ++i) {
      const double value = columns(c, i * sample.count() / kept);
      if (!std::isnan(value)) values.push_back(value);
    }
    const auto differs = [&](double value) { return value != values.front(); };
    if (std::ranges::none_of(values, differs)) {
      values.assign(columns.row(c).begin(), columns.row(c).end());
      std::erase_if(values, [](double value) { return std::isnan(value); });
    }
    limits.floors[c] = floor_of(std::move(values));
  });
  return limits;
}

}  // namespace polyad::mixture
