#include "mixture/preparation/columns.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "mixture/preparation/skew.hpp"

namespace polyad::mixture {
namespace {

// Walks outwards from the bulk of the sorted values, and stops before the first wide gap. A group
// beyond it is taken in if it looks like a cluster: several different values, close together.
Fence fence_of(Values sorted) {
  constexpr double widest_gap = 10;
  constexpr Index least_group = 5;
  // Where most rows hold one value, the others alone tell the range.
  if (const std::size_t quarter = sorted.size() / 4;
      quarter > 0 && sorted[quarter] == sorted[3 * quarter]) {
    const auto repeats = std::ranges::equal_range(sorted, sorted[quarter]);
    sorted.erase(repeats.begin() + 1, repeats.end());
  }
  const Index count = std::ssize(sorted);
  if (count < 2 * least_group) return {};
  Index low = std::max<Index>(count / 50, std::min<Index>(count / 10, 3));
  Index high = count - 1 - low;
  const auto range = [&] { return sorted[high] - sorted[low]; };
  const auto takes_in = [&](Index from, Index step) {
    const Index next = from + step;
    if (next < 0 || next >= count) return false;
    if (range() == 0 || std::abs(sorted[next] - sorted[from]) <= widest_gap * range()) return true;
    const Index last = next + step * (least_group - 1);
    const double spread = last < 0 || last >= count ? 0 : std::abs(sorted[last] - sorted[next]);
    return spread > 0 && spread < range();
  };
  for (bool has_grown = true; has_grown;) {
    const Index before = high - low;
    if (takes_in(high, 1)) ++high;
    if (takes_in(low, -1)) --low;
    has_grown = high - low > before;
  }
  if (range() == 0) return {};
  return {sorted[low] - widest_gap * range(), sorted[high] + widest_gap * range()};
}

}  // namespace

ColumnValues::ColumnValues(const Source& source, const Survey& survey)
    : survey_(survey), sorted_(source.columns()) {
  const std::size_t count = std::min<std::size_t>(survey.sample.size(), 4096);
  std::vector<Index> picks(count);
  for (std::size_t i = 0; i < count; ++i)
    picks[i] = survey.sample[i * survey.sample.size() / count];
  const Matrix rows = source.fetch(picks);
  parallel_for(source.columns(), [&](Index c, int /*worker*/) {
    for (Index row = 0; row < rows.rows(); ++row) {
      if (!std::isnan(rows(row, c))) sorted_[c].push_back(rows(row, c));
    }
    std::ranges::sort(sorted_[c]);
  });
}

std::vector<Fence> ColumnValues::fences() const {
  std::vector<Fence> fences;
  double beyond = 0;  // How many of the rows at hand, at most.
  bool is_needed = false;
  for (std::size_t c = 0; c < sorted_.size(); ++c) {
    const Fence fence = fences.emplace_back(fence_of(sorted_[c]));
    const Fence range = survey_.ranges[c];
    is_needed = is_needed || fence.excludes(range.low) || fence.excludes(range.high);
    const auto is_wild = [&](double value) { return fence.excludes(value); };
    beyond += static_cast<double>(std::ranges::count_if(sorted_[c], is_wild)) /
              static_cast<double>(std::max<std::size_t>(sorted_[c].size(), 1));
  }
  // What a good part of the rows have is not wild.
  return is_needed && beyond < 0.25 ? fences : std::vector<Fence>();
}

std::vector<ColumnTransform> ColumnValues::transforms(std::span<const Fence> fences) const {
  std::vector<ColumnTransform> transforms(sorted_.size());
  parallel_for(std::ssize(sorted_), [&](Index c, int /*worker*/) {
    Values values = sorted_[c];
    if (!fences.empty()) std::erase_if(values, [&](double x) { return fences[c].excludes(x); });
    transforms[c] = transform_for(values);
  });
  if (std::ranges::none_of(transforms, &ColumnTransform::is_active)) transforms.clear();
  return transforms;
}

bool ColumnValues::fill_grid() const {
  double cells = 1;
  for (const Values& values : sorted_) {
    double step = HUGE_VAL;
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (values[i] > values[i - 1]) step = std::min(step, values[i] - values[i - 1]);
    }
    if (!values.empty()) cells *= 1 + (values.back() - values.front()) / step;
  }
  return cells < 20 * static_cast<double>(survey_.rows);
}

// Whole numbers may be counts or a survey's weights. Only on a grid can rows have been seen often.
double weight_of_one_row(const Source& source, const Survey& survey, bool trusts_small_counts) {
  constexpr double most_small_count = 3;  // On average.
  if (source.weights.empty() && source.partition->is_alone()) return 1;
  double sums[3] = {};  // Of the weights, of their squares, and of their fractions.
  Values largest{0};
  for (const double weight : source.weights) {
    sums[0] += weight;
    sums[1] += weight * weight;
    sums[2] += weight - std::floor(weight);
    largest[0] = std::max(largest[0], weight);
  }
  source.partition->sum(sums);
  largest = source.partition->joined(std::move(largest));
  if (sums[0] == sums[1] && sums[2] == 0) return 1;  // All are 0 or 1.
  const bool are_small = survey.weight <= most_small_count * static_cast<double>(survey.rows);
  if (sums[2] == 0 &&
      ((trusts_small_counts && are_small) || ColumnValues(source, survey).fill_grid()))
    return 1;
  // Rounding hides the order in which the ranks have added up.
  return static_cast<float>(std::max(sums[1] / sums[0], std::ranges::max(largest) / 2));
}

}  // namespace polyad::mixture
