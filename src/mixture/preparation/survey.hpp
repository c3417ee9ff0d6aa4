// The first pass over a table: its standard units, and the sample that the search uses.
#pragma once

#include <vector>

#include "mixture/rows/source.hpp"

namespace polyad::mixture {

struct Survey {
  Scaling scaling;
  std::vector<bool> constant;  ///< For each column.
  std::vector<Fence> ranges;   ///< Each column's least and greatest value.
  /// What must be added to the table's log-likelihood in standard units to get it in its own.
  double log_jacobian = 0;
  Index rows = 0;     ///< The usable ones, with a weight and at least one cell.
  double weight = 0;  ///< The total of their weights.
  Index missing_cells = 0;
  std::vector<Index> sample;  ///< The numbers of the sampled rows, in order.
};

/// Of the source's scaling, only the transforms are used, and the survey's has them too.
/// Refuses a column that is empty, or too large or small to square.
/// The result does not depend on how the rows are partitioned.
Survey survey_table(const Source& source, Index sample_size, Rng& rng);

/// Counts no further than `enough`. If the sample has fewer distinct rows than that, those that it
/// lacks are added to it.
Index count_distinct_rows(const Source& source, Index enough, std::vector<Index>& sample);

}  // namespace polyad::mixture
