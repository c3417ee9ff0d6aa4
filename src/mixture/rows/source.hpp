// The table that a mixture is fitted to.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "mixture/rows/block.hpp"
#include "mixture/rows/row_partition.hpp"
#include "polyad/table.hpp"

namespace polyad::mixture {

/// The range of a column's values that a fit takes in.
struct Fence {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  bool excludes(double value) const { return value < low || value > high; }
};

/// It owns none of its parts.
struct Source {
  const Table* table;                  ///< The rows that this rank holds.
  std::span<const double> weights;     ///< [table->rows()], or none if all are 1.
  const Scaling* scaling;              ///< The standard units.
  const RowPartition* partition;       ///< Where those rows lie in the whole table.
  std::span<const Fence> fences = {};  ///< One for each column, or none.
  double most_weight = HUGE_VAL;       ///< Larger weights count as this.

  Index total_rows() const { return partition->total(); }
  Index columns() const { return table->columns(); }
  bool allows_concurrent_fetches() const { return partition->is_alone(); }

  /// The weight of one of this rank's rows, given its values. It is 0 if one lies beyond a fence.
  double weight_of(Index row, std::span<const double> values) const;
  /// picks [count] -> [count, columns + 1]: those rows of the whole table, with their weights last
  Matrix fetch(std::span<const Index> picks) const;
  /// is_usable [table->rows()] -> [size]: the numbers of sampled rows in the whole table, in order
  std::vector<Index> draw_sample(const std::vector<std::uint8_t>& is_usable, Index size,
                                 Rng& rng) const;
};

/// Calls body(row, values [columns], weight) for this rank's usable rows in [first, last), until
/// it returns false. A row is usable if it has a weight and at least one value.
template <class Body>
void for_each_row(const Source& source, Index first, Index last, const Body& body) {
  const Table& table = *source.table;
  Matrix block(std::min(block_rows, last - first), table.columns());
  for (Index top = first; top < last; top += block_rows) {
    const Index bottom = std::min(last, top + block_rows);
    table.copy_rows(top, bottom, block.values().data());
    for (Index row = top; row < bottom; ++row) {
      const std::span<const double> values = block.row(row - top);
      const double weight = source.weight_of(row, values);
      const auto is_missing = [](double value) { return std::isnan(value); };
      if (weight == 0 || std::ranges::all_of(values, is_missing)) continue;
      if (!body(row, values, weight)) return;
    }
  }
}

}  // namespace polyad::mixture
