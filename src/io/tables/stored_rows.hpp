// Where a table's rows lie in memory, for passes that read them again and again.
#pragma once

#include "polyad/table.hpp"

namespace polyad::detail {

struct StoredRows {
  /// The rows from `first` on.
  StoredRows(const Table& table, std::int64_t first);

  const void* start = nullptr;     ///< Null unless they lie one after another, without gaps.
  const double* values = nullptr;  ///< The same, if they are what copy_rows() would write.
};

}  // namespace polyad::detail
