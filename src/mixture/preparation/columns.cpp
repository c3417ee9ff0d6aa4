#include "mixture/preparation/columns.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "mixture/preparation/skew.hpp"

namespace polyad::mixture {
namespace {

constexpr Index least_group = 5;

// Walks outwards from the bulk of the sorted values, and stops before the first wide gap.
Fence fence_of(Values sorted) {
  constexpr double widest_gap = 10;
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
    return range() == 0 || std::abs(sorted[next] - sorted[from]) <= widest_gap * range();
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

// Takes in the values beyond a fence that look like a cluster: several different ones, which lie
// close together for their distance from the bulk.
Fence widened(Fence fence, Values beyond) {
  const double middle = (fence.low + fence.high) / 2;
  beyond.erase(std::unique(beyond.begin(), beyond.end()), beyond.end());
  for (Index i = 0; i + least_group <= std::ssize(beyond); ++i) {
    const double first = beyond[i], last = beyond[i + least_group - 1];
    const double margin = std::min(std::abs(first - middle), std::abs(last - middle)) / 2;
    if (last - first < margin / 4)
      fence = {std::min(fence.low, first - margin), std::max(fence.high, last + margin)};
  }
  return fence;
}

}  // namespace

Matrix some_sampled_rows(const Source& source, const Survey& survey) {
  const std::size_t count = std::min<std::size_t>(survey.sample.size(), 4096);
  std::vector<Index> picks(count);
  for (std::size_t i = 0; i < count; ++i)
    picks[i] = survey.sample[i * survey.sample.size() / count];
  return source.fetch(picks);
}

ColumnValues::ColumnValues(const Source& source, const Survey& survey)
    : source_(source), survey_(survey), sorted_(source.columns()) {
  const Matrix rows = some_sampled_rows(source, survey);
  parallel_for(source.columns(), [&](Index c, int /*worker*/) {
    for (Index row = 0; row < rows.rows(); ++row) {
      if (!std::isnan(rows(row, c))) sorted_[c].push_back(rows(row, c));
    }
    std::ranges::sort(sorted_[c]);
  });
}

std::vector<Values> ColumnValues::values_beyond(std::span<const Fence> fences) const {
  constexpr std::size_t most_cells = 5000;
  struct Cell {
    Index column;
    double value;
  };
  std::vector<Cell> cells;
  for_each_row(source_, 0, source_.table->rows(),
               [&](Index /*row*/, std::span<const double> values, double /*weight*/) {
                 for (Index c = 0; c < std::ssize(values); ++c) {
                   if (fences[c].excludes(values[c])) cells.push_back({c, values[c]});
                 }
                 return cells.size() < most_cells;
               });
  cells = source_.partition->joined(std::move(cells));
  cells.resize(std::min(cells.size(), most_cells));
  std::ranges::sort(cells, {}, &Cell::value);
  std::vector<Values> beyond(fences.size());
  for (const auto& [c, value] : cells) beyond[c].push_back(value);
  return beyond;
}

std::vector<Fence> ColumnValues::fences() const {
  std::vector<Fence> fences(sorted_.size());
  std::ranges::transform(sorted_, fences.begin(), fence_of);
  const auto is_needed = [&] {
    for (std::size_t c = 0; c < fences.size(); ++c) {
      if (fences[c].excludes(survey_.ranges[c].low) || fences[c].excludes(survey_.ranges[c].high))
        return true;
    }
    return false;
  };
  if (!is_needed()) return {};
  const std::vector<Values> beyond = values_beyond(fences);
  double wild_share = 0;  // Of the rows, at most.
  for (std::size_t c = 0; c < fences.size(); ++c) {
    fences[c] = widened(fences[c], beyond[c]);
    const auto is_wild = [&](double value) { return fences[c].excludes(value); };
    wild_share += static_cast<double>(std::ranges::count_if(sorted_[c], is_wild)) /
                  static_cast<double>(std::max<std::size_t>(sorted_[c].size(), 1));
  }
  // What a good part of the rows have is not wild.
  return is_needed() && wild_share < 0.25 ? fences : std::vector<Fence>();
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

}  // namespace polyad::mixture
