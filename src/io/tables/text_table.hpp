// A table with its cells as text, as labels need it.
#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "polyad/files.hpp"
#include "polyad/table.hpp"

namespace polyad {

/// Cells as text, with each distinct one stored once.
struct CodedColumn {
  std::vector<std::string> values;
  std::vector<bool> is_missing;     ///< For each value. ? is missing, but "?" in quotes is a label.
  std::vector<std::int32_t> codes;  ///< For each row, an index into values.
  bool is_all_quoted = false;       ///< If so, quotes cannot mark a cell as a label.
  char decimal = 0;                 ///< The decimal mark of its numbers, or 0 if nothing shows it.
  std::string ambiguous;            ///< A cell like "1,234", if it has two likely readings.

  void add(const std::string& cell, bool missing = false);

 private:
  std::array<std::unordered_map<std::string, std::int32_t>, 2> code_of_;
};

struct CodedTable {
  std::vector<CodedColumn> columns;
  TableReport report;
};

CodedTable parse_text_table(const Bytes& file, const TableFormat& format,
                            const std::string& source);

}  // namespace polyad
