#include "io/csv_writer.hpp"

#include <cmath>

#include "io/cells.hpp"
#include "io/names.hpp"

namespace polyad {
namespace {

/// A spreadsheet runs these as formulas, quoted or not. A plain negative number is harmless.
bool looks_like_formula(std::string_view cell) {
  if (cell.starts_with('\t') || cell.starts_with('\r')) return true;
  const std::string_view text = trim(cell);
  if (text.empty() || std::string_view("=+-@").find(text.front()) == std::string_view::npos) {
    return false;
  }
  const bool is_plain = text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  return !(text.front() == '-' && is_plain && parse_number(text, '.'));
}

}  // namespace

CsvWriter& CsvWriter::raw(std::string_view cell) {
  if (row_has_cells_) row_ += ',';
  row_ += cell;
  row_has_cells_ = true;
  return *this;
}

CsvWriter& CsvWriter::text(std::string_view cell) {
  const bool is_formula = looks_like_formula(cell);
  if (!is_formula && cell.find_first_of(",;\"#\t\r\n") == std::string_view::npos) return raw(cell);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return raw(quoted + '"');
}

CsvWriter& CsvWriter::number(double cell) { return raw(std::isnan(cell) ? "" : exact_text(cell)); }

CsvWriter& CsvWriter::integer(std::int64_t cell) { return raw(std::to_string(cell)); }

void CsvWriter::end_row() {
  row_ += row_.empty() ? "\"\"\n" : "\n";  // Readers skip an empty line.
  file_.write(row_);
  row_.clear();
  row_has_cells_ = false;
}

}  // namespace polyad
