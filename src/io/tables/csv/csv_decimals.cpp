// Settles what "1,234" means in each column. The column's own cells decide where they can, then
// the model that the table is read for, then the other columns.
#include <algorithm>

#include "io/tables/column_names.hpp"
#include "io/tables/csv/csv_layout.hpp"
#include "io/text/cells.hpp"
#include "io/text/names.hpp"

namespace polyad {
namespace {

struct Evidence {
  std::int64_t only_point = 0, only_comma = 0;  ///< Cells that only one decimal mark can read.
  std::int64_t numbers = 0, words = 0;
  std::string_view ambiguous;  ///< The first cell that each mark reads differently.

  void add(std::string_view cell) {
    if (means_missing(cell)) return;
    const std::string_view number = without_unit(cell, unit_of(cell));
    const auto with_point = parse_number(number, '.'), with_comma = parse_number(number, ',');
    ++(with_point || with_comma ? numbers : words);
    if (with_comma && !with_point) ++only_comma;
    if (with_point && !with_comma) ++only_point;
    if (with_point && with_comma && *with_point != *with_comma && ambiguous.empty())
      ambiguous = number;
  }

  char decimal() const {
    if (numbers < words || only_point + only_comma == 0) return 0;
    return only_comma > only_point ? ',' : '.';
  }
};

/// The mark that most columns have, or 0.
template <class Columns, class Projection>
char commonest_mark(const Columns& columns, Projection mark_of) {
  const auto points = std::ranges::count(columns, '.', mark_of);
  const auto commas = std::ranges::count(columns, ',', mark_of);
  return points == commas ? '\0' : points > commas ? '.' : ',';
}

/// Reads the first rows. It reads on only if they show no decimal mark and later cells could still
/// be ambiguous.
std::vector<Evidence> gather_evidence(const Document& document, const TableFormat& format,
                                      const CsvLayout& layout) {
  const std::size_t width = layout.columns.size(), sample_rows = 1 + 20'000 / width;
  std::vector<Evidence> columns(width);
  RowReader reader(document, layout, format, layout.body_start);
  Record row;
  for (std::size_t rows = 1; reader.next(row); ++rows) {
    for (std::size_t c = 0; c < width; ++c) columns[c].add(row.cells[c].text);
    if (rows % sample_rows != 0) continue;
    if (commonest_mark(columns, &Evidence::decimal) != 0 || layout.separator == ',') break;
    const std::string_view body = document.text.substr(layout.body_start);
    const auto holds = [&](char mark) { return body.find(mark) != std::string_view::npos; };
    if (rows == sample_rows && !holds(',') && !(layout.separator == ';' && holds('.'))) break;
  }
  return columns;
}

}  // namespace

void find_decimal_marks(const Document& document, const TableFormat& format,
                        const ModelColumns& expected, CsvLayout& layout) {
  for (ColumnLayout& column : layout.columns) column.decimal = format.decimal;
  if (format.decimal != 0) return;
  const std::vector<Evidence> evidence = gather_evidence(document, format, layout);
  const char common = commonest_mark(evidence, &Evidence::decimal);
  const std::vector<Notation>& notations = expected.notation.columns;
  const char usual_in_model = commonest_mark(notations, &Notation::decimal);
  const NameIndex in_model(expected.names);

  for (std::size_t c = 0; c < evidence.size(); ++c) {
    ColumnLayout& column = layout.columns[c];
    column.decimal = evidence[c].decimal();
    if (column.decimal != 0) continue;
    const auto known = in_model.find(layout.header.empty() ? unnamed_column(c) : layout.header[c]);
    const char remembered =
        known && !notations.empty() ? notations[*known].decimal : usual_in_model;
    column.decimal = remembered != 0 ? remembered : common;
    const std::string_view cell = evidence[c].ambiguous;
    if (cell.empty()) continue;

    // Without other evidence, a point is a decimal mark unless the separator is a semicolon. If the
    // separator is a comma, a comma in a number groups thousands, and the reader later warns of
    // that.
    const char mark = cell.find(',') != std::string_view::npos ? ',' : '.';
    const char customary = layout.separator == ';' ? ',' : '.';
    const bool is_clear = remembered != 0 && common != 0 ? remembered == common
                          : remembered != 0 ? remembered == mark || remembered == customary
                                            : common != 0 || layout.separator == ',' ||
                                                  (mark == '.' && customary == '.');
    if (!is_clear) column.ambiguous = document.excerpt(cell);
    if (column.decimal == 0 && mark == '.') column.decimal = '.';
  }
}

}  // namespace polyad
