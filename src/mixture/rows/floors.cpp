#include "mixture/rows/floors.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

constexpr double least_floor = 1e-11;  // Below this, rounding would swamp a variance.

// What the floors depend on in one column, in standard units.
struct ColumnProfile {
  Index distinct = 1;
  double step = 0;        // The distance between neighbouring values, if they are rounded.
  double separation = 0;  // The widest distance between neighbouring values, outside the tails.
  double commonest = 0;   // The commonest value.
  double commonest_fraction = 0;  // The fraction of the rows that repeat it.
  double variance = 1;            // The local variance of the other rows.

  // Rounding to a step of h adds a variance of h^2 / 12.
  double floor() const {
    return std::max({least_floor, usual_floor * std::min(variance, 1.0), step * step / 12});
  }
  RepeatedValue repeated_value() const {
    return {commonest, commonest_fraction * commonest_fraction * variance};
  }
  // The floor in a table with many sparse columns. A wide separation shows distinct clusters, and
  // lowers the floor so that they stay distinct.
  double sparse_floor() const {
    constexpr double most = 0.25;
    if (distinct == 1) return 0;
    if (commonest_fraction > 0.25) return std::max(most, repeated_value().floor);
    return most * std::clamp(2 - 4 * separation, 0.0, 1.0);
  }
  // Whether most rows hold one value. Flags and codes do not count, since their step already keeps
  // components from collapsing.
  bool is_sparse() const { return distinct > 3 && commonest_fraction > 0.5; }
};

// The variance of the Gaussian whose densest quarter is as wide as that of the sorted values.
// Unlike their variance, it is not inflated by outliers or by the distances between clusters.
double local_variance(std::span<const double> sorted) {
  constexpr double normal_width = 0.637;  // Of the standard normal's densest quarter.
  const std::size_t quarter = std::max<std::size_t>(sorted.size() / 4, 1);
  double width = sorted.back() - sorted.front();
  for (std::size_t i = quarter; i < sorted.size(); ++i) {
    width = std::min(width, sorted[i] - sorted[i - quarter]);
  }
  return std::pow(width / normal_width, 2);
}

ColumnProfile profile_of(Values values) {
  std::ranges::sort(values);
  Values steps;
  auto commonest = values.begin();
  Index commonest_count = 0;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::find_if(run, values.end(), [&](double value) { return value > *run; });
    if (end - run > commonest_count) {
      commonest = run;
      commonest_count = end - run;
    }
    if (end != values.end()) steps.push_back(*end - *run);
    run = end;
  }
  if (steps.empty()) return {};
  ColumnProfile profile{.distinct = std::ssize(steps) + 1, .commonest = *commonest};
  for (std::size_t i = values.size() / 10 + 1; i < values.size() * 9 / 10; ++i) {
    profile.separation = std::max(profile.separation, values[i] - values[i - 1]);
  }
  // The values count as rounded if over a tenth of them are repeats.
  if (10 * profile.distinct < 9 * std::ssize(values)) {
    const auto quartile = steps.begin() + (std::ssize(steps) - 1) / 4;
    std::ranges::nth_element(steps, quartile);
    profile.step = *quartile;
  }
  profile.commonest_fraction =
      static_cast<double>(commonest_count - 1) / static_cast<double>(values.size());
  if (commonest_count > 1) values.erase(commonest, commonest + commonest_count);
  profile.variance = local_variance(values);
  return profile;
}

// A few thousand evenly spaced values are enough for a profile. If they are all alike, the whole
// column is taken. Missing values are left out.
Values some_values(std::span<const double> column) {
  Values values;
  for (const std::size_t kept : {std::min<std::size_t>(column.size(), 2048), column.size()}) {
    values.clear();
    for (std::size_t i = 0; i < kept; ++i) {
      const double value = column[i * column.size() / kept];
      if (!std::isnan(value)) values.push_back(value);
    }
    if (std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end()) break;
  }
  return values;
}

std::vector<ColumnProfile> profiles_of(const Rows& sample) {
  Matrix columns(sample.columns(), sample.count());
  sample.for_each([&](const Visit& visit) {
    for (Index c = 0; c < sample.columns(); ++c) {
      std::copy_n(line(visit.block.lines<double>(), c), visit.block.rows(),
                  &columns(c, visit.first_row));
    }
    for (const Gap& gap : visit.block.gaps()) columns(gap.column, visit.first_row + gap.row) = NAN;
  });
  std::vector<ColumnProfile> profiles(sample.columns());
  parallel_for(sample.columns(), [&](Index c, int /*worker*/) {
    profiles[c] = profile_of(some_values(columns.row(c)));
  });
  return profiles;
}

}  // namespace

Limits fixed_limits(const Survey& survey, double fraction) {
  const Values& scale = survey.scaling.scale;
  Limits limits{.floors = Values(scale.size(), std::max(fraction, least_floor))};
  const double largest = std::ranges::max(scale);
  for (const double each : scale) limits.relative_variances.push_back(std::pow(each / largest, 2));
  return limits;
}

Limits automatic_limits(const Survey& survey, const Rows& sample) {
  const Stage stage("choose variance floors");
  Limits limits = fixed_limits(survey, usual_floor);
  limits.penalize_spikes = true;
  limits.row_weight = std::min(1.0, survey.weight / static_cast<double>(survey.rows));
  const std::vector<ColumnProfile> profiles = profiles_of(sample);
  // With several sparse columns, the rows that hold the modes of some of them lie in a subspace,
  // and a component can collapse onto it. Only a high floor in all directions prevents that. It
  // takes effect gradually: from 2 to 5 such columns, and from 5% to 15% of all columns.
  const auto sparse =
      static_cast<double>(std::ranges::count_if(profiles, &ColumnProfile::is_sparse));
  const double strength =
      std::clamp((sparse - 2) / 3, 0.0, 1.0) *
      std::clamp(10 * sparse / static_cast<double>(sample.columns()) - 0.5, 0.0, 1.0);
  limits.is_sparse = strength > 0;
  for (Index c = 0; c < sample.columns(); ++c) {
    limits.floors[c] = std::max(profiles[c].floor(), strength * profiles[c].sparse_floor());
    limits.repeated_values.push_back(profiles[c].repeated_value());
  }
  return limits;
}

}  // namespace polyad::mixture
