// Reads a table, alone or as one of several ranks that each hold a stretch of its rows.
#pragma once

#include <string>
#include <vector>

#include "io/tables/table_data.hpp"
#include "polyad/inputs.hpp"

namespace polyad {

/// Reads every column, before any is chosen. Those in `keep` are also kept as text. Collective.
TableData load_table(const Bytes& file, const TableOptions& options, const std::string& source,
                     const ModelColumns& expected = {}, const std::vector<std::string>& keep = {});

}  // namespace polyad
