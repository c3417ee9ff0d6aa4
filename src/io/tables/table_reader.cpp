#include "core/collective.hpp"
#include "core/fail.hpp"
#include "core/watch.hpp"
#include "io/cells.hpp"
#include "io/tables/table_data.hpp"
#include "loading/common_file.hpp"

namespace polyad {
namespace {

CodedTable text_of(const TableData& numbers) {
  CodedTable table{.report = numbers.report};
  for (const StoredColumn& column : numbers.columns) {
    table.report.columns.push_back({column.name, true});
    CodedColumn& cells = table.columns.emplace_back();
    for (std::int64_t row = 0; row < numbers.rows; ++row) cells.add(column.values.text(row));
  }
  return table;
}

}  // namespace

void CodedColumn::add(const std::string& cell) {
  const auto [entry, is_new] = code_of.try_emplace(cell, static_cast<std::int32_t>(values.size()));
  if (is_new) values.push_back(cell);
  codes.push_back(entry->second);
}

Table parse_table(const Bytes& file, const TableOptions& options, const std::string& source) {
  const std::optional<ArrayFile> arrays = parse_arrays(file, options.format.array, source);
  require(!arrays || options.format.missing.empty(), source,
          " is an array, where a missing value must be NaN; --missing is for text");
  TableData table = arrays ? table_of_arrays(*arrays, source, options.ranks)
                           : parse_csv(file, options.format, source, options.ranks);
  if (!arrays || table.report.has_names) mark_bookkeeping_columns(table, options.ranks);
  return choose_columns(std::move(table), options);
}

CodedTable parse_text_table(const Bytes& file, const TableFormat& format,
                            const std::string& source) {
  const std::optional<ArrayFile> arrays = parse_arrays(file, format.array, source);
  CodedTable table =
      arrays ? text_of(table_of_arrays(*arrays, source)) : parse_csv_text(file, format, source);
  complete_names(table.report);
  return table;
}

Table read_table(const std::string& path, const TableOptions& options) {
  const Stage stage("read a table");
  return together(options.ranks, [&] {
    return parse_table(read_common_file(path, options.ranks), options, display_name(path));
  });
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
      if (means_no_label(cells.back()) || is_one_of(cells.back(), format.missing)) ++missing;
    }
  }
  return table;
}

}  // namespace polyad
