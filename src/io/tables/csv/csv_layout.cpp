#include "io/tables/csv/csv_layout.hpp"

#include <algorithm>

#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// Chooses the separator, and starts the body after the skipped lines and any "sep=" line.
CsvLayout read_preamble(const Document& document, const TableFormat& format) {
  require(format.decimal == 0 || format.decimal == '.' || format.decimal == ',',
          "the decimal mark must be '.' or ','");
  require(format.separator != '"' && format.separator != '\r', "that cannot be a separator");
  require(format.skip_lines.value_or(0) >= 0, "the number of lines to skip is negative");
  std::size_t offset = 0;
  for (std::int64_t i = 0; i < format.skip_lines.value_or(0) && offset < document.text.size();
       ++i) {
    offset = document.next_line(offset);
  }
  char separator = format.separator;
  std::string_view line = document.text.substr(offset, document.line_end(offset) - offset);
  if (line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() >= 5 && fold_name(line.substr(0, 4)) == "sep=" && line[4] != '"' &&
      line.find_first_not_of(line[4], 4) == std::string_view::npos) {
    if (separator == 0) separator = line[4];
    offset = document.next_line(offset);
  }
  if (separator == 0) separator = guess_separator(document, offset, format);
  return {separator, offset, document.text.size()};
}

}  // namespace

CsvLayout find_layout(const Document& document, const TableFormat& format,
                      const ModelColumns& expected) {
  CsvLayout layout = read_preamble(document, format);
  const std::vector<Record> sample = sample_records(document, layout.separator, layout.body_start);
  if (sample.empty()) {
    Record unreadable;
    RecordReader(document, layout.separator, layout.body_start).next(unreadable);
    reject(document.source, document.text.empty() ? " is empty" : " has no rows");
  }
  find_heading(document, sample, format, expected, layout);
  // In a single column an empty line is a missing value, but editors leave some at the end.
  const std::size_t last = document.text.find_last_not_of("\r\n");
  layout.body_end = std::max(layout.body_start, document.next_line(last));
  cut_remarks(document, layout);
  find_decimal_marks(document, format, expected, layout);
  cut_totals(document, format, layout);
  return layout;
}

void LineCensus::report(const Document& document, TableReport& report) const {
  for (const auto& [count, what] : {std::pair{comments, "comment lines or repeated headers"},
                                    {ignored, "ignored rows"},
                                    {empty_rows, "empty rows"}}) {
    if (count > 0) report.notes.push_back(join_text(what, " skipped: ", count));
  }
  if (commented_rows.count == 0) return;
  report.warnings.push_back(join_text(
      document.place(commented_rows.first.start), ": took ",
      in_quotes(document.at(commented_rows.first)), " for the start of a comment, and skipped ",
      commented_rows.count, commented_rows.count == 1 ? " such line" : " such lines",
      "; if they are rows, remove the mark or quote the cell"));
}

RowReader::RowReader(const Document& document, const CsvLayout& layout, const TableFormat& format,
                     std::size_t offset)
    : records({document.text.substr(0, layout.body_end), document.source}, layout.separator,
              offset),
      document_(document),
      layout_(layout),
      format_(format) {
  if (format.keep_empty_rows) records.keep_empty_rows(layout.columns.size());
}

/// Whether a line that starts with a comment's mark is one. It is a row instead if its cells fit
/// the table's columns, as when the first column holds colours such as #ff8800.
bool RowReader::is_comment(const Record& row) {
  const std::vector<ColumnLayout>& columns = layout_.columns;
  const std::string_view first = row.cells[0].text;
  const bool fits = row.fits(columns.size()), starts_with_text = !columns[0].is_numeric;
  if (starts_with_text && fits && row.mark == Mark::hash) return false;
  std::size_t numbers = 0, words = 0;
  for (std::size_t c = 1; c < row.cells.size(); ++c) {
    const std::string_view cell = row.cells[c].text;
    if (is_quantity(cell)) {
      ++numbers;
    } else if (c < columns.size() && columns[c].is_numeric && !means_missing(cell)) {
      ++words;
    }
  }
  const bool has_own_cells = fits && columns.size() > 1 && (words == 0 || numbers > words);
  const bool marks_number = could_be_number(trim(first.substr(1)));
  // A faulty row is still a row, and is then refused like any other.
  bool is_row = false;
  if (row.mark == Mark::prose) {
    is_row = starts_with_text && has_own_cells && row.filled_cells() > 1;
  } else if (starts_with_text) {
    is_row = numbers > 0;
  } else if (first.ends_with('!') || (first.size() > 2 && first.ends_with("##"))) {
    // A spreadsheet's error, or a number too wide for its cell.
    is_row = fits && columns.size() > 1;
  } else {
    // Among whole numbers "#17" may be an id, but among measurements it is a row commented out.
    is_row = has_own_cells && (layout_.starts_whole || (numbers > 0 && !marks_number));
  }
  if (!is_row && fits && (numbers > 0 || marks_number || (row.mark == Mark::hash && words == 0)))
    lines.commented_rows.add(document_, first);
  return !is_row;
}

/// Files that were joined end to end have their header again in the middle.
bool RowReader::repeats_header(const Record& row) const {
  const std::vector<std::string>& header = layout_.header;
  return header.size() > 1 && row.cells.size() >= header.size() &&
         row.cells[header.size() - 1].text == header.back() && !could_be_number(header.back()) &&
         std::ranges::equal(std::span(row.cells).first(header.size()), header, {},
                            &Cell::unescaped);
}

bool RowReader::next(Record& row, std::size_t limit) {
  const std::size_t columns = layout_.columns.size();
  while (records.next(row, limit)) {
    if (!format_.ignore_rows.empty() && is_one_of(row.first_filled().text, format_.ignore_rows)) {
      ++lines.ignored;
    } else if ((row.mark != Mark::none && is_comment(row)) || repeats_header(row)) {
      ++lines.comments;
    } else if (row.fits(columns)) {
      const Cell& first = row.first_filled();
      const Summary summary = first.is_plain_number ? Summary::none : summary_named(first.text);
      if (summary != Summary::none)
        (summary == Summary::sum ? lines.sums : lines.means).add(document_, first.text);
      return true;
    } else {
      const std::size_t width = row.cells.size() < columns ? row.cells.size() : row.filled_width();
      reject(document_.place(row.start), ": this row has ", width, width == 1 ? " cell" : " cells",
             ", but the table has ", columns,
             columns == 1 ? " column: " : " columns: ", document_.quoted_line(row),
             width > columns               ? "; a cell that holds the separator needs quotes"
             : row.end == layout_.body_end ? "; the file may be cut short"
                                           : "");
    }
  }
  lines.empty_rows = records.empty_rows;
  return false;
}

}  // namespace polyad
