// Tables from NPY, NPZ and IDX arrays, in three steps. The values stay where they are.
#pragma once

#include "io/tables/table_data.hpp"

namespace polyad {

/// Finds the columns, without looking at their values.
TableData table_of_arrays(const ArrayFile& file, const std::string& source);
/// Keeps the rows [first, last), and takes their census.
void take_rows(TableData& table, std::int64_t first, std::int64_t last);
/// Marks the columns that hold text or an infinity. Their censuses must cover the whole file.
void mark_unusable_columns(TableData& table);

}  // namespace polyad
