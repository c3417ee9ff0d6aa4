// The table that a mixture is fitted to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mixture/rows/block.hpp"
#include "mixture/rows/row_partition.hpp"
#include "polyad/table.hpp"

namespace polyad::mixture {

/// It owns none of its parts.
struct Source {
  const Table* table;               ///< The rows that this rank holds.
  std::span<const double> weights;  ///< [table->rows()], or none if all are 1.
  const Scaling* scaling;           ///< The standard units.
  const RowPartition* partition;    ///< Where those rows lie in the whole table.

  Index total_rows() const { return partition->total(); }
  Index columns() const { return table->columns(); }
  bool allows_concurrent_fetches() const { return partition->is_alone(); }

  /// picks [count] -> [count, columns + 1]: those rows of the whole table, with their weights last
  Matrix fetch(std::span<const Index> picks) const;
  /// is_usable [table->rows()] -> [size]: the numbers of sampled rows in the whole table, in order
  std::vector<Index> draw_sample(const std::vector<std::uint8_t>& is_usable, Index size,
                                 Rng& rng) const;
};

}  // namespace polyad::mixture
