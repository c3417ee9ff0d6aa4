#include "io/tables/csv/csv_table.hpp"

#include <algorithm>
#include <map>

#include "io/files/file_kind.hpp"
#include "io/tables/column_names.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

std::string separator_name(char separator) {
  if (separator == no_separator) return "one column";
  if (separator == blank_runs || separator == wide_gaps) return "aligned with spaces";
  return separator == '\t' ? "separator tab" : "separator " + in_quotes({&separator, 1});
}

Finding finding(const Document& document, Excerpt cell, std::string_view problem) {
  return {cell.start, join_text(in_quotes(document.at(cell)), ' ', problem)};
}

/// Decides what the words in a column mean. Many make it a column of text, which is left out. A few
/// among many numbers are mistakes, which make using the column an error.
void classify_words(const Document& document, const ColumnCensus& census, StoredColumn& column,
                    ColumnReport& entry) {
  // Cells such as "12 High" and "3 Elm" are text, not numbers with units.
  const bool are_phrases =
      !census.units.all_alike() && !looks_like_unit(document.at(census.units.key));
  Occurrences words = census.words;
  if (are_phrases) words.add(document, census.units);
  if (words.count == 0) return;
  const std::int64_t numbers = census.numbers.numbers() - (are_phrases ? census.units.count : 0);
  column.flaw =
      finding(document, words.first,
              "is not a number; correct it, declare it with --missing, or leave the column out "
              "with --ignore. If the table starts further down, use --skip-lines");
  if (numbers >= words.count &&
      (words.all_alike() || words.count <= 2 || words.count * 4 <= numbers))
    return;
  const std::string_view first = document.at(words.first);
  entry.reason = numbers > 0 ? "text such as " + in_quotes(first) + " among its numbers"
                 : looks_like_date(first) ? "dates"
                                          : "text";
  if (census.numbers.numbers() * 10 >= census.words.count) {
    column.role_doubt =
        join_text("is left out for cells such as ", in_quotes(first),
                  "; to use its numbers, correct those or declare them with --missing");
  }
}

Finding flaw_in_numbers(const Document& document, const ColumnCensus& census,
                        const ColumnLayout& layout) {
  if (census.infinities.count > 0)
    return finding(document, census.infinities.first,
                   "is infinite; correct it, or declare it with --missing");
  for (const Occurrences& units : {census.signs, census.units}) {
    // A currency sign is often left out, but a unit or a percent sign changes what a number means.
    const std::string_view unit = document.at(units.key);
    const bool is_partial = units.count > 0 &&
                            units.count < census.numbers.numbers() - census.numbers.zeros &&
                            (unit == "%" || sign_of(unit).empty());
    if (units.all_alike() && !is_partial) continue;
    return finding(document, units.first,
                   join_text("has ", in_quotes(unit), ", but ",
                             units.all_alike() ? "other numbers have nothing"
                                               : in_quotes(document.at(units.unlike)) + " has not",
                             ", so their units differ; write them all alike, or leave the column "
                             "out with --ignore"));
  }
  if (layout.ambiguous.size == 0) return {};
  return finding(
      document, layout.ambiguous,
      "could have a decimal mark or a thousands separator; use --decimal . or --decimal ,");
}

Notation notation_of(const Document& document, const ColumnCensus& census,
                     const ColumnLayout& layout) {
  Notation notation{census.grouped.count > 0 ? '.' : layout.decimal};
  if (census.numbers.numbers() == census.numbers.zeros) return notation;
  notation.unit = join_text(document.at(census.signs.key), document.at(census.units.key));
  std::string_view above = document.at(layout.unit);
  if (notation.unit->empty() && !means_missing(above)) {
    if (above.size() > 1 && (above.starts_with('(') || above.starts_with('[')))
      above = above.substr(1, above.size() - 2);
    notation.unit = above == "%" ? "percent" : above;  // Such numbers are not divided by 100.
  }
  return notation;
}

/// Warns of a row that is named as a total, or that holds the sum of the others in many columns.
void warn_of_totals(const Document& document, const CsvLayout& layout, const TextCensus& whole,
                    TableReport& report) {
  const LineCensus& lines = whole.lines;
  // Where many rows start with "average", it is a value.
  std::optional<Excerpt> name;
  if (lines.means.count == 1) name = lines.means.first;
  if (lines.sums.count > 0) name = lines.sums.first;
  std::map<std::size_t, std::size_t> sums_in_row;
  const std::size_t numeric = std::ranges::count_if(layout.columns, &ColumnLayout::is_numeric);
  const std::size_t many = std::max(std::min<std::size_t>(2, numeric), numeric / 4);
  for (const ColumnCensus& column : whole.columns) {
    const NumberCensus& numbers = column.numbers;
    const bool is_sum = numbers.numbers() >= 8 && numbers.high.count == 1 &&
                        numbers.high.value > 3 * numbers.high.next &&
                        std::abs(numbers.sum - 2 * numbers.high.value) < numbers.high.value / 50;
    if (name || !is_sum || ++sums_in_row[numbers.high.at] < many) continue;
    Record row;
    RecordReader(document, layout.separator, numbers.high.at).next(row);
    name = document.excerpt(row.first_filled().text);
  }
  if (!name) return;
  const std::string quoted = in_quotes(document.at(*name));
  report.warnings.push_back(join_text(document.place(name->start), ": the row ", quoted,
                                      " looks like a summary of others, but is used; if it is one, "
                                      "leave it out with --ignore-rows ",
                                      quoted));
}

}  // namespace

DecodedText open_text(const Bytes& file, const TableFormat& format, const std::string& source) {
  const std::string_view kind = describe_file(file.view);
  require(kind.empty(), source, " is ", kind, ", not a table in CSV, NPY or NPZ");
  DecodedText text = decode_text(file, format.encoding, source);
  std::string_view& view = text.utf8.view;
  if (view.ends_with('\x1A')) view.remove_suffix(1);  // DOS marked the end of a file so.
  const std::string_view head = view.substr(0, 4096), start = trim(head);
  const auto controls = std::ranges::count_if(
      head, [](unsigned char c) { return (c < '\t' || c > '\r') && c < 0x1A; });
  require(controls <= 2 || controls * 25 < std::ssize(head), source, " holds binary data, not ",
          text.encoding,
          " text; save it as CSV or NPY, or name its encoding, such as --encoding utf-16le");
  require(!start.starts_with("{") && !start.starts_with("[{") && !start.starts_with("[[") &&
              !start.starts_with("[\n"),
          source, " looks like JSON, not a table in CSV, NPY or NPZ");
  return text;
}

TableReport report_of(const Document& document, const DecodedText& text, const CsvLayout& layout) {
  const bool has_header = !layout.header.empty();
  TableReport report{
      .source = std::string(document.source),
      .format = join_text("text, ", text.encoding, ", ", separator_name(layout.separator),
                          has_header ? ", header" : ", no header"),
      .has_names = has_header,
      .columns = std::vector<ColumnReport>(layout.columns.size()),
      .notes = layout.notes,
      .warnings = layout.warnings};
  for (std::size_t c = 0; c < layout.header.size(); ++c) report.columns[c].name = layout.header[c];
  complete_names(report);
  return report;
}

TableData table_of_text(const DecodedText& text, const CsvLayout& layout, TableReport report,
                        const ParsedRows& rows, const TextCensus& whole) {
  const std::string source = report.source;
  const Document document{text.utf8.view, source};
  require(whole.columns[0].numbers.rows > 0, source, " has a header but no rows of data");
  whole.lines.report(document, report);
  warn_of_totals(document, layout, whole, report);
  if (layout.has_decimal_comma()) report.format += ", decimal comma";

  TableData table{.rows = rows.census.columns[0].numbers.rows,
                  .is_text = true,
                  .owners = {rows.values.owner},
                  .place =
                      [utf8 = text.utf8, source](std::size_t at) {
                        return Document{utf8.view, source}.place(at);
                      },
                  .kept = KeptCells(rows.kept)};
  const auto row_bytes = static_cast<std::int64_t>(layout.columns.size() * sizeof(double));
  std::vector<std::string> with_units, percentages;
  for (std::size_t c = 0; c < layout.columns.size(); ++c) {
    const ColumnCensus& census = whole.columns[c];
    ColumnReport& entry = report.columns[c];
    StoredColumn column{
        .name = layout.header.empty() ? "" : layout.header[c],
        .values = {rows.values.view.data() + (table.rows > 0 ? c * sizeof(double) : 0), row_bytes},
        .held_gaps = rows.census.columns[c].numbers.gaps,
        .census = census.numbers,
        .notation = notation_of(document, census, layout.columns[c]),
        .flaw = flaw_in_numbers(document, census, layout.columns[c])};
    entry.missing = census.numbers.gaps - census.words.count - census.infinities.count;
    classify_words(document, census, column, entry);
    if (census.grouped.count > 0) {
      column.doubt = finding(document, census.grouped.first,
                             "is read with a thousands separator; --decimal , makes it a decimal "
                             "mark, and --decimal . confirms it");
    }
    if (column.flaw.text.empty() && census.units.count > 0)
      with_units.push_back(join_text(entry.name, " (", document.at(census.units.key), ')'));
    if (column.flaw.text.empty() && column.notation.unit == "%") percentages.push_back(entry.name);
    table.columns.push_back(std::move(column));
  }
  if (!with_units.empty()) report.notes.push_back("dropped the units of " + list_names(with_units));
  if (!percentages.empty())
    report.notes.push_back("read as fractions the percentages in " + list_names(percentages));
  table.report = std::move(report);
  return table;
}

}  // namespace polyad
