// Reading a table for a saved mixture: finding its columns, and reading them as it did.
#pragma once

#include "io/tables/table_data.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// Makes a fit remember which of its file's columns it used, even if they had no names.
void record_columns(MixtureFit& fit, const Table& table);

struct MatchedTable {
  Table table;  ///< The mixture's columns, in its order. Its report warns of what was assumed.
  std::vector<std::string> kept_names;
  KeptCells kept;
};

/// Matches by name where both sides have names, and otherwise by position if the widths leave no
/// doubt. Columns that the options choose are taken in that order, unless they have the mixture's
/// names. Refuses other units than the mixture's. The columns in `keep` are also kept as text.
MatchedTable read_for_mixture(const ModelFile& file, const Mixture& mixture,
                              const std::string& path, const TableOptions& options,
                              const std::vector<std::string>& keep = {});

/// Up to `most` rows, evenly spaced.
Tensor spaced_rows(const Table& table, std::int64_t most);

}  // namespace polyad::mixture
