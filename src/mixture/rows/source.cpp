#include "mixture/rows/source.hpp"

#include <algorithm>
#include <utility>

#include "core/threads/parallel.hpp"

namespace polyad::mixture {

double Source::weight_of(Index row, std::span<const double> values) const {
  for (std::size_t c = 0; c < fences.size(); ++c) {
    if (fences[c].excludes(values[c])) return 0;
  }
  return weights.empty() ? 1 : std::min(weights[row], most_weight);
}

Matrix Source::fetch(std::span<const Index> picks) const {
  const Index width = columns() + 1;
  // Only the owner of a row fills it in, so a sum gives it to all.
  Matrix rows(std::ssize(picks), width);
  parallel_for((rows.rows() + block_rows - 1) / block_rows, [&](Index task, int /*worker*/) {
    for (Index i = task * block_rows; i < std::min(rows.rows(), (task + 1) * block_rows); ++i) {
      if (!partition->owns(picks[i])) continue;
      const Index row = picks[i] - partition->first();
      table->copy_rows(row, row + 1, rows.row(i).data());
      rows(i, width - 1) = weight_of(row, rows.row(i));
    }
  });
  partition->sum(rows.values());
  return rows;
}

// Draws one row from each of `size` equal runs of the usable rows, so that a sorted table is
// sampled evenly.
std::vector<Index> Source::draw_sample(const std::vector<std::uint8_t>& is_usable, Index size,
                                       Rng& rng) const {
  const RowPartition usable = partition->selection(std::ranges::count(is_usable, 1));
  const Index rows = usable.total();
  std::vector<Index> sample;
  Index row = -1;
  Index position = usable.first() - 1;
  for (Index run = 0; run < size; ++run) {
    const Index first = run * rows / size;
    const Index wanted = first + rng.below((run + 1) * rows / size - first);
    if (!usable.owns(wanted)) continue;
    while (position < wanted) position += is_usable[++row];
    sample.push_back(partition->first() + row);
  }
  return partition->joined(std::move(sample));
}

}  // namespace polyad::mixture
