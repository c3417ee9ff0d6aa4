// The figures that show at a glance whether a column was read as meant.
#pragma once

#include <cstdint>
#include <vector>

#include "polyad/table.hpp"

namespace polyad::cli {

/// The figures cover the cells that have a value, and are NaN if none has.
struct ColumnSummary {
  std::int64_t missing;
  double mean, deviation, least, greatest;
};

std::vector<ColumnSummary> summarize_columns(const Table& table);

}  // namespace polyad::cli
