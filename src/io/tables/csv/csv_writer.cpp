// Writing CSV.
#include "polyad/csv_writer.hpp"

#include <algorithm>
#include <cmath>

#include "io/text/cells.hpp"

namespace polyad {
namespace {

/// Whether a reader would mistake the bare text for a separator, a comment or a missing label. A
/// name in the header could also be mistaken for data, for a unit or for two names.
bool needs_quotes(std::string_view cell, bool is_name) {
  const auto is_special = [](char c) {
    return c == ',' || c == ';' || c == '|' || c == '"' || c == '#' || (c >= '\t' && c <= '\r');
  };
  if (std::ranges::any_of(cell, is_special)) return true;
  if (cell.empty()) return false;
  if (cell.starts_with("//") || cell.starts_with('`') || means_no_label(cell)) return true;
  return is_name && (is_quantity(cell) || means_missing(cell) || looks_like_unit(cell) ||
                     cell.find_first_of(" {[=") != std::string_view::npos);
}

}  // namespace

CsvWriter& CsvWriter::raw(std::string_view cell) {
  if (row_has_cells_) row_ += ',';
  row_ += cell;
  row_has_cells_ = true;
  return *this;
}

CsvWriter& CsvWriter::text(std::string_view cell) {
  const bool is_formula = needs_apostrophe(cell);
  if (!is_formula && !needs_quotes(cell, is_header_)) return raw(cell);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return raw(quoted + '"');
}

CsvWriter& CsvWriter::number(double cell) { return raw(std::isnan(cell) ? "" : exact_text(cell)); }

CsvWriter& CsvWriter::percentage(double fraction) { return raw(exact_text(100 * fraction) + '%'); }

CsvWriter& CsvWriter::integer(std::int64_t cell) { return raw(std::to_string(cell)); }

void CsvWriter::end_row() {
  row_ += row_.empty() ? "\"\"\n" : "\n";  // Readers skip an empty line.
  file_.write(row_);
  row_.clear();
  row_has_cells_ = is_header_ = false;
}

}  // namespace polyad
