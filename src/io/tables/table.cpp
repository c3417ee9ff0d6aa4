// Table, and the choice of its columns.
#include "polyad/table.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "io/arrays/array_writer.hpp"
#include "io/tables/array_table.hpp"
#include "io/tables/column_names.hpp"
#include "io/tables/stored_rows.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {

struct detail::TableState {
  std::shared_ptr<const TableData> data;
  std::vector<std::size_t> indices;  ///< Of the chosen columns in `data`.
  std::vector<Elements> columns;
  std::vector<std::string> names;
  TableReport report;
  std::int64_t missing_cells = 0;
  bool is_adjacent = true;  ///< Within a row, each column directly follows the one before.

  bool is_one_array() const {
    return is_adjacent && columns.front().stride == std::ssize(columns) * columns.front().type.size;
  }
};

namespace {

/// A wide table could have thousands of warnings of one kind, so only the first are spelled out.
template <class Describe>
void warn_of(const std::vector<std::size_t>& columns, TableReport& report,
             const Describe& describe) {
  constexpr std::size_t most_spelled_out = 5;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i < most_spelled_out) report.warnings.push_back(describe(columns[i]));
    if (i >= most_spelled_out) others.push_back(report.columns[columns[i]].name);
  }
  if (!others.empty()) report.warnings.push_back("likewise for the columns " + list_names(others));
}

Table view_of(std::shared_ptr<const TableData> data, const std::vector<std::size_t>& indices) {
  detail::TableState state{.indices = indices, .report = data->report};
  TableReport& report = state.report;
  const auto describe = [&](std::size_t c, const Finding& finding) {
    return join_text(data->place(finding.at), ", column ", in_quotes(report.columns[c].name), ": ",
                     finding.text);
  };
  std::vector<std::size_t> doubtful;
  for (const std::size_t index : indices) {
    const StoredColumn& column = data->columns[index];
    ColumnReport& entry = report.columns[index];
    if (!column.flaw.text.empty()) reject(describe(index, column.flaw));
    if (!column.doubt.text.empty()) doubtful.push_back(index);
    require(!entry.used, "the column '", entry.name, "' is chosen twice");
    entry.used = true;
    entry.reason.clear();
    if (!state.columns.empty()) {
      const Elements& before = state.columns.back();
      state.is_adjacent = state.is_adjacent && column.values.type == before.type &&
                          column.values.stride == before.stride &&
                          column.values.start == before.start + before.type.size;
    }
    state.columns.push_back(column.values);
    state.names.push_back(entry.name);
    state.missing_cells += column.held_gaps;
  }
  warn_of(doubtful, report, [&](std::size_t c) { return describe(c, data->columns[c].doubt); });
  for (ColumnReport& entry : report.columns) {
    if (!entry.used && entry.reason.empty()) entry.reason = "not chosen";
  }
  state.data = std::move(data);
  return Table(std::make_shared<const detail::TableState>(std::move(state)));
}

Table view_of_all(TableData table) {
  std::vector<std::size_t> every_column(table.columns.size());
  std::iota(every_column.begin(), every_column.end(), 0);
  return view_of(std::make_shared<const TableData>(std::move(table)), every_column);
}

/// The columns to use when the caller names none. Uncertain choices become warnings in the report.
std::vector<std::size_t> measurement_columns(TableData& table) {
  TableReport& report = table.report;
  std::vector<std::size_t> indices, doubtful;
  std::vector<std::string> left_out, coded;
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    const ColumnReport& column = report.columns[c];
    if (!table.columns[c].role_doubt.empty() && column.reason != "ignored") doubtful.push_back(c);
    if (!column.reason.empty()) {
      left_out.push_back(join_text(column.name, " (", column.reason, ')'));
      continue;
    }
    indices.push_back(c);
    const NumberCensus& census = table.columns[c].census;
    const double range = census.greatest() - census.least();
    if (census.is_whole && census.rows >= 50 && range > 0 && range < 10)
      coded.push_back(column.name);
  }
  require(!indices.empty(), report.source, " has no column of measurements. Read as ",
          report.format, ", it has: ", list_names(left_out), ". If that is wrong, use --columns, ",
          "--separator or --decimal");
  warn_of(doubtful, report, [&](std::size_t c) {
    return join_text("the column ", in_quotes(report.columns[c].name), ' ',
                     table.columns[c].role_doubt);
  });
  if (!coded.empty() && coded.size() * 2 <= indices.size()) {
    report.notes.push_back(join_text("only a few whole values in ", list_names(coded, 5),
                                     "; if they are classes, leave them out with --ignore"));
  }
  return indices;
}

TableData table_of_tensor(const Array& values) {
  TableData table = table_of_arrays({"tensor", {values}}, "the table");
  take_rows(table, 0, table.rows);
  mark_unusable_columns(table);
  return table;
}

Array array_of(const Tensor& values) {
  const ElementType type{values.dtype() == DType::i32 ? 'i' : 'f',
                         static_cast<std::int64_t>(byte_size(values.dtype()))};
  return {
      {bytes_of(values), std::make_shared<const Tensor>(values.detach())}, type, values.shape()};
}

}  // namespace

Table whole_table(const Array& values, const std::vector<std::string>& names) {
  TableData table = table_of_tensor(values);
  require(names.empty() || names.size() == table.columns.size(), "Table: ", names.size(),
          " names for a tensor of shape ", values.shape);
  table.report.has_names = !names.empty();
  for (std::size_t c = 0; c < names.size(); ++c) table.report.columns[c].name = names[c];
  complete_names(table.report);
  return view_of_all(std::move(table));
}

Table empty_table(const Shape& shape) {
  Shape one_row = shape;
  one_row[0] = 1;
  TableData table = table_of_tensor(array_of(zeros(one_row)));
  table.rows = 0;
  return view_of_all(std::move(table));
}

void KeptCells::pack(std::string_view cell, std::string& packed) {
  const std::array size{static_cast<std::uint32_t>(cell.size())};
  packed.append(as_text(std::span<const std::uint32_t>(size))).append(cell);
}

std::string_view KeptCells::next() {
  std::uint32_t size = 0;
  std::memcpy(&size, packed_.view.data(), sizeof size);
  const std::string_view cell = packed_.view.substr(sizeof size, size);
  packed_.view.remove_prefix(sizeof size + size);
  return cell;
}

Table choose_columns(TableData table, const TableOptions& options) {
  const std::vector<std::string> names = names_in(table.report);
  std::vector<ColumnReport>& columns = table.report.columns;
  for (const std::size_t c : find_columns(names, options.ignore, table.report.source))
    columns[c].reason = "ignored";
  std::vector<std::size_t> indices =
      options.columns.empty() ? measurement_columns(table)
                              : find_columns(names, options.columns, table.report.source);
  std::erase_if(indices, [&](std::size_t c) { return columns[c].reason == "ignored"; });
  require(!indices.empty(), "every chosen column of ", table.report.source, " is also ignored");
  return view_of(std::make_shared<const TableData>(std::move(table)), indices);
}

Table::Table(const Tensor& values, const std::vector<std::string>& names)
    : Table(whole_table(array_of(values), names)) {}

Table::Table(std::shared_ptr<const detail::TableState> state) : state_(std::move(state)) {}

std::int64_t Table::rows() const { return state_->data->rows; }
std::int64_t Table::columns() const { return std::ssize(state_->columns); }
const std::vector<std::string>& Table::names() const { return state_->names; }
std::int64_t Table::missing_cells() const { return state_->missing_cells; }
const TableReport& Table::report() const { return state_->report; }

TableNotation Table::notation() const {
  TableNotation notation{.missing = state_->data->missing_spellings};
  for (const std::size_t c : state_->indices)
    notation.columns.push_back(state_->data->columns[c].notation);
  return notation;
}

detail::StoredRows::StoredRows(const Table& table, std::int64_t first) {
  const Elements& leftmost = table.state_->columns.front();
  if (!table.state_->is_one_array()) return;
  start = leftmost.start + first * leftmost.stride;
  if (leftmost.type == ElementType() &&
      reinterpret_cast<std::uintptr_t>(start) % alignof(double) == 0)
    values = static_cast<const double*>(start);
}

void Table::copy_rows(std::int64_t first, std::int64_t last, double* out) const {
  require(first >= 0 && first <= last && last <= rows(), "copy_rows: the rows [", first, ", ", last,
          ") are not within a table of ", rows());
  const std::int64_t width = columns();
  const Elements& leftmost = state_->columns.front();
  if (state_->is_one_array()) {
    const Elements all{leftmost.start, leftmost.type.size, leftmost.type};
    all.copy(first * width, (last - first) * width, out);
    return;
  }
  constexpr std::int64_t tile = 64;  // Few enough rows to stay cached from column to column.
  for (std::int64_t row = first; row < last; row += tile) {
    for (std::int64_t c = 0; c < width; ++c) {
      state_->columns[c].copy(row, std::min(tile, last - row), out + (row - first) * width + c,
                              width);
    }
  }
}

Tensor Table::to_tensor() const {
  Tensor values = empty({rows(), columns()}, DType::f64);
  copy_rows(0, rows(), values.mutable_values<double>().data());
  return values;
}

Table Table::select(const std::vector<std::string>& names) const {
  require(!names.empty(), "select: no columns are named");
  return view_of(state_->data, find_columns(names_in(report()), names, report().source));
}

}  // namespace polyad
