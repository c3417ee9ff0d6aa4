// The table that a mixture is fitted to.
//
// Under MPI each rank holds one stretch of it. Only this folder and fit_mixture() know that. The
// rest of the fitter gets sums and samples that are the same on every rank, so all ranks take the
// same decisions without talking to each other.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mixture/rows/block.hpp"
#include "polyad/table.hpp"
#include "ranks/collective.hpp"

namespace polyad::mixture {

/// It owns none of its parts.
struct Source {
  const Table* table;               ///< This rank's rows.
  std::span<const double> weights;  ///< [table->rows()], or none if all are 1.
  const Scaling* scaling;           ///< The standard units.
  const Partition* partition;       ///< Where those rows lie in the whole table.

  Index total_rows() const { return partition->total(); }
  Index columns() const { return table->columns(); }
  const Ranks& ranks() const { return partition->ranks(); }
  bool allows_concurrent_fetches() const { return ranks().size() == 1; }

  /// picks [count] -> [count, columns + 1]: those rows of the whole table, with their weights last
  Matrix fetch(std::span<const Index> picks) const;
  /// is_usable [table->rows()] -> [size]: the numbers of sampled rows in the whole table, in order
  std::vector<Index> draw_sample(const std::vector<std::uint8_t>& is_usable, Index size,
                                 Rng& rng) const;
};

}  // namespace polyad::mixture
