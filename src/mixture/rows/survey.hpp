// A first look at a table: its standard units, its floors, and the sample that the search uses.
#pragma once

#include <string>

#include "mixture/gaussians.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// The share of a column's variance that serves as its floor, unless there is reason for another.
inline constexpr double usual_floor = 1e-6;

struct Survey {
  Scaling scaling;
  std::vector<bool> constant;  ///< For each column.
  Values observed;             ///< For each column, the weight of the rows that have a value.
  Index rows = 0;              ///< Those with a weight and at least one cell.
  double weight = 0;           ///< Their total.
  Index missing_cells = 0;
  std::vector<Index> sample;  ///< Of those rows, in order.
};

/// Refuses a column that is empty, or too large or small to square.
/// The result does not depend on how the rows are shared between ranks.
Survey survey_table(const Source& source, Index sample_size, Rng& rng);

/// Counts no further than `enough`. If the sample has fewer, it gains the rows that it lacks.
Index count_distinct_rows(const Source& source, Index enough, std::vector<Index>& sample);

/// Floors of a fixed share of each column's variance.
Limits fixed_limits(const Survey& survey, double share);
/// Floors from how each column of the sample is rounded, and from its repeated values.
Limits automatic_limits(const Survey& survey, const Rows& sample);

}  // namespace polyad::mixture
