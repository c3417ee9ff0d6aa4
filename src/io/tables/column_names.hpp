// Naming a table's columns, and finding them by name.
#pragma once

#include <string>
#include <vector>

#include "polyad/table.hpp"

namespace polyad {

/// "column_1" for the index 0.
std::string unnamed_column(std::size_t index);
/// Makes every name distinct and not empty.
void complete_names(TableReport& report);
std::vector<std::string> names_in(const TableReport& report);
/// The indices of columns given by name, or by position from 1.
std::vector<std::size_t> find_columns(const std::vector<std::string>& names,
                                      const std::vector<std::string>& wanted,
                                      const std::string& source);

}  // namespace polyad
