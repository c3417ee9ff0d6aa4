// What a look at each column by itself tells: where its wild cells begin, and whether it is skewed.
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
  /// Whether the rows take up a good part of a regular grid, as the bins of a histogram do.
  bool fill_grid() const;

 private:
  /// For each column, the first few thousand of the whole table's values beyond its fence, sorted.
  std::vector<Values> values_beyond(std::span<const Fence> fences) const;

  const Source& source_;
  const Survey& survey_;
  std::vector<Values> sorted_;  // For each column, the values that are not missing.
};

/// [rows, columns + 1]: a few thousand of the sample's rows, as Source::fetch() gives them.
Matrix some_sampled_rows(const Source& source, const Survey& survey);

}  // namespace polyad::mixture
