#include "io/tables/text_table.hpp"

#include "core/watch.hpp"
#include "io/tables/array_table.hpp"
#include "io/tables/csv/csv_table.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

CodedTable text_of(const TableData& numbers, const TableFormat& format) {
  CodedTable table{.report = numbers.report};
  for (const StoredColumn& column : numbers.columns) {
    CodedColumn& cells = table.columns.emplace_back();
    for (std::int64_t row = 0; row < numbers.rows; ++row) {
      // An array has no quotes, so only an empty text or a NaN is sure to be missing.
      const std::string cell = column.values.text(row);
      cells.add(cell,
                cell.empty() || cell == "nan" || cell == "-nan" || is_one_of(cell, format.missing));
    }
  }
  return table;
}

CodedTable text_of(const DecodedText& text, const TableFormat& format, const std::string& source) {
  require_utf8(text, 0, text.utf8.view.size(), source);
  const Document document{text.utf8.view, source};
  const CsvLayout layout = find_layout(document, format);
  CodedTable table{std::vector<CodedColumn>(layout.columns.size()),
                   report_of(document, text, layout)};
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    table.columns[c].is_all_quoted = true;
    table.columns[c].decimal = layout.columns[c].decimal;
    table.columns[c].ambiguous = document.at(layout.columns[c].ambiguous);
  }
  RowReader reader(document, layout, format, layout.body_start);
  for (Record row; reader.next(row);) {
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const Cell& cell = row.cells[c];
      const std::string value = cell.unescaped();
      table.columns[c].add(value, value.empty() || (!cell.quoted && means_no_label(value)) ||
                                      is_one_of(value, format.missing));
      if (!cell.quoted && !value.empty()) table.columns[c].is_all_quoted = false;
    }
  }
  require(!table.columns[0].codes.empty(), source, " has a header but no rows of data");
  reader.lines.report(document, table.report);
  return table;
}

}  // namespace

void CodedColumn::add(const std::string& cell, bool missing) {
  const auto [entry, is_new] =
      code_of_[missing ? 1 : 0].try_emplace(cell, static_cast<std::int32_t>(values.size()));
  if (is_new) {
    values.push_back(cell);
    is_missing.push_back(missing);
  }
  codes.push_back(entry->second);
}

CodedTable parse_text_table(const Bytes& file, const TableFormat& format,
                            const std::string& source) {
  const std::optional<ArrayFile> arrays = parse_arrays(file, format.array, source);
  CodedTable table = arrays ? text_of(table_of_arrays(*arrays, source), format)
                            : text_of(open_text(file, format, source), format, source);
  for (ColumnReport& column : table.report.columns) column = {column.name, true};
  return table;
}

TextTable read_text_table(const std::string& path, const TableFormat& format) {
  const Stage stage("read a table");
  const CodedTable coded = parse_text_table(read_file(path), format, display_name(path));
  TextTable table{.report = coded.report};
  for (const CodedColumn& column : coded.columns) {
    std::int64_t& missing = table.report.columns[table.cells.size()].missing;
    std::vector<std::string>& cells = table.cells.emplace_back();
    cells.reserve(column.codes.size());
    for (const std::int32_t code : column.codes) {
      cells.push_back(column.values[code]);
      if (column.is_missing[code]) ++missing;
    }
  }
  return table;
}

}  // namespace polyad
