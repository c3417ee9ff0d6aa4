// What a look at each column by itself tells: where its wild cells begin, whether it is skewed, and
// whether its rows could be the bins of a histogram.
#pragma once

#include <vector>

#include "mixture/preparation/survey.hpp"

namespace polyad::mixture {

/// A few thousand of the sample's rows, in the data's own units.
class ColumnValues {
 public:
  ColumnValues(const Source& source, const Survey& survey);

  /// One for each column, or none if no cell of the table lies beyond them. A wild cell is one of a
  /// few that lie beyond a gap ten times as wide as the range of all the others.
  std::vector<Fence> fences() const;
  /// One for each column, or none if no column gains by one. They are only proposals, since a
  /// column by itself can look skewed merely because its clusters differ.
  std::vector<ColumnTransform> transforms(std::span<const Fence> fences) const;
  /// Whether the rows take up a good part of a regular grid.
  bool fill_grid() const;

 private:
  const Survey& survey_;
  std::vector<Values> sorted_;  // For each column, the values that are not missing.
};

/// The weight that counts as one row: 1 if the weights are counts. Any others only say how the rows
/// compare. Together they count as Kish's effective number of rows, and none as more than two.
double weight_of_one_row(const Source& source, const Survey& survey, bool trusts_small_counts);

}  // namespace polyad::mixture
