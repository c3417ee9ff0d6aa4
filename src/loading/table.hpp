// Reads a table, alone or as one of several ranks that each hold a stretch of its rows.
#pragma once

#include <string>
#include <vector>

#include "io/tables/table_data.hpp"
#include "polyad/files.hpp"

namespace polyad {

/// Every column, before any is chosen. Those in `keep` are also kept as text. Collective.
TableData load_table(const Bytes& file, const TableOptions& options, const std::string& source,
                     const ModelColumns& expected = {}, const std::vector<std::string>& keep = {});

/// read_table, for bytes that are already at hand.
Table parse_table(const Bytes& file, const TableOptions& options, const std::string& source);

}  // namespace polyad
