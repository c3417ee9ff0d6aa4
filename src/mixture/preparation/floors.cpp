#include "mixture/preparation/floors.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

constexpr double least_floor = 1e-11;  // Below this, rounding would swamp a variance.

// A column's floors, in standard units.
struct ColumnFloors {
  double everywhere = usual_floor;
  std::vector<RepeatedValue> repeated_values;
};

// A stretch of equal values among sorted ones.
struct Run {
  Index first;
  Index count;
  Index excess = 0;  // Beyond twice the count of either neighbour.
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

// A value that far more rows hold than its neighbours stands for the interval that about as many
// other rows, the nearest, take up. Empty stretches do not count, since they lie between clusters.
double interval_of(std::span<const double> sorted, const Run& run) {
  constexpr double widest_step = 20;  // Times the median one.
  const double value = sorted[run.first];
  Values distances;
  for (const double other : sorted) {
    if (other != value) distances.push_back(std::abs(other - value));
  }
  std::ranges::sort(distances);
  distances.resize(1 + std::min(run.excess, std::ssize(distances)) * 4 / 5);
  Values steps;
  for (std::size_t i = 1; i < distances.size(); ++i) {
    if (distances[i] > distances[i - 1]) steps.push_back(distances[i] - distances[i - 1]);
  }
  std::ranges::sort(steps);
  double length = 0;
  for (const double step : steps) length += std::min(step, widest_step * steps[steps.size() / 2]);
  return length;
}

// The values are sorted. `copies` is how many rows each of these stands for, on average.
ColumnFloors floors_of(const Values& values, Index column, double copies) {
  constexpr Index most_repeated_values = 3;
  std::vector<Run> runs;
  Values steps;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (i > 0 && values[i] > values[i - 1]) steps.push_back(values[i] - values[i - 1]);
    if (i == 0 || values[i] > values[i - 1]) runs.push_back({i, 0});
    ++runs.back().count;
  }
  if (steps.empty()) return {};
  ColumnFloors floors{std::max(least_floor, usual_floor * std::min(local_variance(values), 1.0))};
  // If over a tenth of the values are repeats, they are rounded, and each stands for one step.
  if (static_cast<double>(runs.size()) < 0.9 * copies * static_cast<double>(values.size())) {
    const auto quartile = steps.begin() + (std::ssize(steps) - 1) / 4;
    std::ranges::nth_element(steps, quartile);
    floors.everywhere = std::max(floors.everywhere, *quartile * *quartile / 4);
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Index before = i > 0 ? runs[i - 1].count : 0,
                after = i + 1 < runs.size() ? runs[i + 1].count : 0;
    runs[i].excess = runs[i].count - 2 * std::max(before, after);
  }
  std::ranges::stable_sort(runs, std::greater{}, &Run::excess);
  runs.resize(std::min(std::ssize(runs), most_repeated_values));
  for (const Run& run : runs) {
    const double floor = run.excess > 0 ? std::pow(interval_of(values, run), 2) / 12 : 0;
    if (floor > floors.everywhere)
      floors.repeated_values.push_back({column, values[run.first], floor});
  }
  return floors;
}

// A few thousand evenly spaced values are enough, unless nearly all of them are alike. Missing
// values are left out.
Values some_values(std::span<const double> column) {
  constexpr Index enough_others = 100;
  Values values;
  for (const std::size_t kept : {std::min<std::size_t>(column.size(), 2048), column.size()}) {
    values.clear();
    for (std::size_t i = 0; i < kept; ++i) {
      const double value = column[i * column.size() / kept];
      if (!std::isnan(value)) values.push_back(value);
    }
    std::ranges::sort(values);
    if (!values.empty() &&
        std::ssize(values) - std::ranges::count(values, values[values.size() / 2]) > enough_others)
      break;
  }
  return values;
}

// [columns, rows], with NaN in the gaps.
Matrix columns_of(const Rows& sample) {
  Matrix columns(sample.columns(), sample.count());
  sample.for_each([&](const Visit& visit) {
    for (Index c = 0; c < sample.columns(); ++c) {
      std::copy_n(line(visit.block.lines<double>(), c), visit.block.rows(),
                  &columns(c, visit.first_row));
    }
    for (const Gap& gap : visit.block.gaps()) columns(gap.column, visit.first_row + gap.row) = NAN;
  });
  return columns;
}

}  // namespace

Limits fixed_limits(const Survey& survey, double fraction) {
  const Values& scale = survey.scaling.scale;
  Limits limits{.floors = Values(scale.size(), std::max(fraction, least_floor))};
  const double largest = std::ranges::max(scale);
  for (const double each : scale) limits.relative_variances.push_back(std::pow(each / largest, 2));
  return limits;
}

Limits automatic_limits(const Survey& survey, const Rows& sample, double row_weight) {
  const Stage stage("choose variance floors");
  Limits limits = fixed_limits(survey, usual_floor);
  limits.penalize_spikes = true;
  const Matrix columns = columns_of(sample);
  const double copies =
      std::max(1.0, sample.weight() / row_weight / static_cast<double>(sample.count()));
  std::vector<ColumnFloors> all(sample.columns());
  parallel_for(sample.columns(), [&](Index c, int /*worker*/) {
    all[c] = floors_of(some_values(columns.row(c)), c, copies);
  });
  for (Index c = 0; c < sample.columns(); ++c) {
    limits.floors[c] = all[c].everywhere;
    std::ranges::copy(all[c].repeated_values, std::back_inserter(limits.repeated_values));
  }
  return limits;
}

}  // namespace polyad::mixture
