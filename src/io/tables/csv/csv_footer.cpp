// The lines below a table that are not rows of it: remarks and totals.
#include <algorithm>
#include <cmath>

#include "io/tables/csv/csv_layout.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::size_t most_footer_lines = 8;

/// The end of the last line with a value before `end`.
std::size_t filled_end(const Document& document, const CsvLayout& layout, std::size_t end) {
  const std::size_t last =
      document.text.substr(0, end).find_last_not_of(std::string(" \t\r\n") + layout.separator);
  return std::max(layout.body_start, last == std::string_view::npos ? 0 : document.next_line(last));
}

/// The last line with a value before `end`. Nothing if that is the first row, or if it continues a
/// quoted cell.
std::optional<Record> line_above(const Document& document, const CsvLayout& layout,
                                 std::size_t end) {
  const std::string_view above = document.text.substr(0, filled_end(document, layout, end));
  const std::size_t start = above.find_last_of("\r\n", above.find_last_not_of("\r\n")) + 1;
  Record row;
  const bool is_line =
      start > layout.body_start && layout.columns.size() > 1 &&
      std::ranges::count(above.substr(start), '"') % 2 == 0 &&
      RecordReader({above, document.source}, layout.separator, start).try_next(row);
  return is_line ? std::optional(row) : std::nullopt;
}

double number_in(const Record& row, std::size_t c, const CsvLayout& layout) {
  const std::string_view cell = row.cells[c].text;
  const char decimal = layout.columns[c].decimal == ',' ? ',' : '.';
  return parse_number(without_unit(cell, unit_of(cell)), decimal).value_or(NAN);
}

/// Whether at least half of the row's numbers are the sums, or the means, of the columns above it.
/// The row's name says which.
bool summarises(const Record& row, const std::vector<NumberCensus>& above,
                const CsvLayout& layout) {
  const bool is_sum = summary_named(row.first_filled().text) == Summary::sum;
  std::size_t numbers = 0, agreeing = 0;
  for (std::size_t c = 0; c < above.size(); ++c) {
    const NumberCensus& column = above[c];
    const double value = number_in(row, c, layout);
    if (std::isnan(value) || column.numbers() < 2) continue;
    const double rounding = value == std::trunc(value) ? 0.5 : 0;
    const double mean = column.sum / static_cast<double>(column.numbers());
    const double range = column.greatest() - column.least();
    ++numbers;
    if (is_sum ? std::abs(value - column.sum) <= std::abs(column.sum) / 20 + rounding
               : std::abs(value - mean) <= range / 50 + rounding) {
      ++agreeing;
    }
  }
  return numbers > 0 && 2 * agreeing >= numbers;
}

}  // namespace

Summary summary_named(std::string_view cell) {
  static const std::vector<std::string> sums{"total", "totals", "grand total", "subtotal",
                                             "sum",   "summe",  "gesamt"},
      means{"average", "mean"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  if (cell.ends_with(')')) cell = trim(cell.substr(0, cell.find('(')));
  return is_one_of(cell, sums)    ? Summary::sum
         : is_one_of(cell, means) ? Summary::mean
                                  : Summary::none;
}

void cut_remarks(const Document& document, CsvLayout& layout) {
  std::size_t end = layout.body_end;
  for (std::size_t i = 0; i < most_footer_lines; ++i) {
    const std::optional<Record> row = line_above(document, layout, end);
    if (!row || row->filled_width() != 1) return;
    const std::string_view text = row->cells[0].text;
    if (text.find(' ') == std::string_view::npos || could_be_number(text)) return;
    end = filled_end(document, layout, row->start);
    if (end == row->start) continue;
    const std::string skipped = "skipped the footer " + document.quoted_line(*row);
    if (row->fits(layout.columns.size()) && !layout.columns[0].is_numeric) {
      layout.warnings.push_back(skipped + "; if it is a row, remove the empty row above it");
    } else {
      layout.notes.push_back(skipped);
    }
    layout.body_end = end;
  }
}

void cut_totals(const Document& document, const TableFormat& format, CsvLayout& layout) {
  std::vector<Record> named;
  CsvLayout shorter = layout;
  for (std::size_t i = 0; i < most_footer_lines; ++i) {
    const std::optional<Record> row = line_above(document, layout, shorter.body_end);
    if (!row) break;
    if (row->fits(layout.columns.size()) &&
        summary_named(row->first_filled().text) != Summary::none) {
      named.push_back(*row);
    } else if (row->mark != Mark::prose || row->filled_cells() > 1) {
      break;
    }
    shorter.body_end = row->start;
  }
  if (named.empty()) return;

  std::vector<NumberCensus> above(layout.columns.size());
  RowReader reader(document, shorter, format, layout.body_start);
  for (Record row; reader.next(row);) {
    // A word that is also a value further up, such as the grade "average", names no total.
    if (row.first_filled().text == named[0].first_filled().text) return;
    for (std::size_t c = 0; c < above.size(); ++c) above[c].add(number_in(row, c, layout), 0);
  }
  for (const Record& row : named) {
    if (!summarises(row, above, layout)) return;
    layout.notes.push_back("skipped the footer " + document.quoted_line(row));
    layout.body_end = filled_end(document, layout, row.start);
  }
}

}  // namespace polyad
