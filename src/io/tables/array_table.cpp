#include "io/tables/array_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "io/files/limits.hpp"
#include "io/tables/column_names.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

bool is_table(const Array& array) { return array.shape.rank() == 1 || array.shape.rank() == 2; }
std::int64_t width_of(const Array& array) { return array.shape.rank() == 2 ? array.shape[1] : 1; }

void add_columns(TableData& table, const Array& array, bool is_used) {
  const std::int64_t width = width_of(array);
  require(std::ssize(table.columns) + width <= limits::columns, table.report.source,
          " has the shape ", array.shape, ", which passes the limit of ", limits::columns,
          " columns; each row should be one observation");
  table.owners.push_back(array.data.owner);
  for (std::int64_t c = 0; c < width; ++c) {
    StoredColumn column{.values = array.column(c), .notation = {.unit = ""}};
    if (!is_used || array.shape.rank() == 1) {
      column.name = width == 1 ? array.name : join_text(array.name, '_', c + 1);
    }
    const char* reason = array.type.is_text() ? "text" : is_used ? "" : "in another array";
    table.report.columns.push_back({column.name, false, reason});
    table.columns.push_back(std::move(column));
  }
}

/// The only matrix, or the one called X or data, or else the first vector.
const Array& main_array(const ArrayFile& file, const std::string& source) {
  std::vector<const Array*> matrices, vectors;
  std::vector<std::string> names;
  for (const Array& array : file.arrays) {
    if (!is_table(array)) continue;
    const std::string name = fold_name(array.name);
    if (name == "x" || name == "data") return array;
    (width_of(array) > 1 ? matrices : vectors).push_back(&array);
    names.push_back(array.name);
  }
  require(!names.empty(), source, " holds an array of shape ", file.arrays[0].shape,
          ", but a table needs the shape (rows, columns) or (rows)");
  const auto is_as_long = [&](const Array* other) {
    return other->shape[0] == vectors[0]->shape[0];
  };
  require(matrices.size() == 1 || (matrices.empty() && std::ranges::all_of(vectors, is_as_long)),
          source, " holds several arrays (", list_names(names), "); choose one with --array");
  return matrices.empty() ? *vectors[0] : *matrices[0];
}

}  // namespace

TableData table_of_arrays(const ArrayFile& file, const std::string& source) {
  const Array& main = main_array(file, source);
  require(main.shape.size() > 0, source, " is empty: its shape is ", main.shape);
  // Vectors of one length, as from savez(height=..., weight=...), are the columns of one table.
  const bool has_named_columns = main.shape.rank() == 1 && !main.name.empty();
  TableData table{.rows = main.shape[0]};
  table.place = [source](std::size_t row) { return join_text(source, ", row ", row + 1); };
  table.report = {.source = source,
                  .format = join_text(
                      file.format, main.name.empty() ? "" : " array " + in_quotes(main.name), ", ",
                      main.type, ' ', main.shape, main.fortran_order ? ", Fortran order" : ""),
                  .has_names = has_named_columns && file.arrays.size() > 1,
                  .notes = file.notes};
  if (!has_named_columns) add_columns(table, main, true);
  for (const Array& array : file.arrays) {
    if (&array == &main && !has_named_columns) continue;
    if (is_table(array) && array.shape[0] == table.rows && width_of(array) == 1) {
      add_columns(table, array, has_named_columns);
    } else {
      table.report.notes.push_back(
          join_text("left out the array ", in_quotes(array.name), ' ', array.shape));
    }
  }
  complete_names(table.report);
  return table;
}

void take_rows(TableData& table, std::int64_t first, std::int64_t last) {
  // A tile of rows stays in the cache while its columns are read.
  constexpr std::int64_t tile = 256, rows_per_task = 64 * tile;
  const std::int64_t tasks = (last - first + rows_per_task - 1) / rows_per_task;
  std::vector found(tasks, std::vector<NumberCensus>(table.columns.size()));
  parallel_for(tasks, [&](std::int64_t task, int) {
    std::array<double, tile> values;
    const std::int64_t end = std::min(last, first + (task + 1) * rows_per_task);
    for (std::int64_t row = first + task * rows_per_task; row < end; row += tile) {
      const std::int64_t count = std::min(tile, end - row);
      for (std::size_t c = 0; c < table.columns.size(); ++c) {
        if (table.columns[c].values.type.is_text()) continue;
        table.columns[c].values.copy(row, count, values.data());
        for (std::int64_t i = 0; i < count; ++i) found[task][c].add(values[i], row + i);
      }
    }
  });
  table.rows = last - first;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    StoredColumn& column = table.columns[c];
    for (const std::vector<NumberCensus>& part : found) column.census.add(part[c]);
    column.held_gaps = column.census.gaps;
    if (table.rows > 0) column.values.start += first * column.values.stride;
  }
}

void mark_unusable_columns(TableData& table) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    StoredColumn& column = table.columns[c];
    table.report.columns[c].missing = column.census.gaps;
    if (column.values.type.is_text()) column.flaw = {0, "it holds text, not numbers"};
    for (const Extreme& end : {column.census.high, column.census.low}) {
      if (end.value == INFINITY)
        column.flaw = {end.at,
                       "the value is infinite; correct it, or make it NaN if it is missing"};
    }
  }
}

}  // namespace polyad
