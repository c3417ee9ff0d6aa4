// Finding a saved mixture's columns in another table.
#pragma once

#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// Makes a fit remember which of its file's columns it used, even if they had no names.
void record_columns(MixtureFit& fit, const Table& table);

struct MatchedTable {
  Table table;       ///< The mixture's columns, in its order.
  std::string note;  ///< What had to be assumed, if anything.
};

/// By name where both sides have names. Otherwise by position, if the widths leave no doubt.
/// `chosen` says that the user picked the table's columns, which are then taken in that order
/// unless they have the mixture's names.
MatchedTable match_columns(const ModelFile& file, const Mixture& mixture, const Table& table,
                           bool chosen);

/// Up to `most` rows, evenly spaced.
Tensor spaced_rows(const Table& table, std::int64_t most);

}  // namespace polyad::mixture
