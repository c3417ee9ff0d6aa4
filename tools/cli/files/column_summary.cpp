#include "cli/files/column_summary.hpp"

#include <algorithm>
#include <cmath>

namespace polyad::cli {
namespace {

/// Sums the differences from the column's first value, and their squares. Summing the values
/// themselves would lose the variance to rounding if they are far from zero.
struct Sums {
  std::int64_t count = 0;
  double origin = 0, first = 0, second = 0, least = INFINITY, greatest = -INFINITY;

  void add(double value) {
    if (std::isnan(value)) return;
    if (count++ == 0) origin = value;
    first += value - origin;
    second += (value - origin) * (value - origin);
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }

  ColumnSummary summary(std::int64_t rows) const {
    if (count == 0) return {rows, NAN, NAN, NAN, NAN};
    const double shift = first / static_cast<double>(count);
    const double variance = std::max(0.0, second / static_cast<double>(count) - shift * shift);
    return {rows - count, origin + shift, std::sqrt(variance), least, greatest};
  }
};

}  // namespace

std::vector<ColumnSummary> summarize_columns(const Table& table) {
  const std::int64_t width = table.columns(), block = 1 + 16384 / width;
  std::vector<double> values(block * width);
  std::vector<Sums> sums(width);
  for (std::int64_t first = 0; first < table.rows(); first += block) {
    const std::int64_t count = std::min(block, table.rows() - first);
    table.copy_rows(first, first + count, values.data());
    for (std::int64_t row = 0; row < count; ++row) {
      for (std::int64_t c = 0; c < width; ++c) sums[c].add(values[row * width + c]);
    }
  }
  std::vector<ColumnSummary> summaries;
  summaries.reserve(width);
  for (const Sums& column : sums) summaries.push_back(column.summary(table.rows()));
  return summaries;
}

}  // namespace polyad::cli
