// The table that a mixture is fitted to.
#pragma once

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

}  // namespace polyad::mixture
