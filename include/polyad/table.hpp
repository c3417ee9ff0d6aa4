// Tables of numbers or text, from CSV and its relatives, NPY and NPZ.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "polyad/ranks.hpp"
#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// How a table is written. Whatever is left at its default is worked out from the file.
struct TableFormat {
  char separator = 0;                      ///< ' ' means runs of blanks, '\n' one column.
  char decimal = 0;                        ///< '.' or ','.
  std::optional<bool> header;              ///< Whether the first row holds the columns' names.
  std::optional<std::int64_t> skip_lines;  ///< The number of lines above the table.
  std::string encoding;  ///< Any that iconv knows. Default: UTF-8. A byte-order mark wins.
  std::vector<std::string> missing;  ///< Further spellings of a missing value, like "-999".
  std::string array;                 ///< Which array of an NPZ file to read.
  /// Keep rows of bare separators among the data, as rows of missing values.
  bool keep_empty_rows = false;
  /// Leave out the rows that start with one of these cells, like "Total".
  std::vector<std::string> ignore_rows;
};

struct TableOptions {
  /// The columns to use, by name or by position from 1. Default: all that hold measurements.
  std::vector<std::string> columns;
  std::vector<std::string> ignore;  ///< Columns to leave out.
  TableFormat format;
  /// Each rank gets one stretch of the rows, which may be empty. The report covers the whole file.
  Ranks ranks;
};

struct ColumnReport {
  std::string name;  ///< "column_1" and so on, if the file has no names.
  bool used = false;
  std::string reason;        ///< Why it was left out, such as "text" or "row numbers".
  std::int64_t missing = 0;  ///< Cells without a value.
};

struct TableReport {
  std::string source;                 ///< The file's name.
  std::string format;                 ///< For example "text, UTF-8, separator ';', decimal ','".
  bool has_names = false;             ///< Whether the columns' names come from the file.
  std::vector<ColumnReport> columns;  ///< Every column of the file, in its order.
  std::vector<std::string> notes;     ///< Whatever else was skipped or assumed.
  std::vector<std::string> warnings;  ///< Doubts that could change a result, each with its remedy.
};

/// How the numbers of one column were written.
struct Notation {
  char decimal = 0;  ///< '.' or ',', or 0 if nothing showed which.
  /// Such as "kg", "$" or "%". Empty for bare numbers, and absent if all are zero or missing.
  std::optional<std::string> unit;
};

/// What a model must remember of a table, to read other files in the same way.
struct TableNotation {
  std::vector<Notation> columns;
  std::vector<std::string> missing;  ///< From TableFormat.
};

namespace detail {
struct StoredRows;
struct TableState;
}  // namespace detail

/// Named columns of numbers, with NaN for a missing cell and no infinities. The values of a large
/// table stay on disk. A Table never changes, is cheap to copy, and serves many threads at once.
class Table {
 public:
  /// Shares a matrix of shape (rows, columns), or one column of shape (rows).
  explicit Table(const Tensor& values, const std::vector<std::string>& names = {});
  explicit Table(std::shared_ptr<const detail::TableState> state);

  std::int64_t rows() const;
  std::int64_t columns() const;
  const std::vector<std::string>& names() const;
  std::int64_t missing_cells() const;
  const TableReport& report() const;
  TableNotation notation() const;

  /// Writes rows [first, last) to `out`, row after row. Allocates nothing.
  void copy_rows(std::int64_t first, std::int64_t last, double* out) const;
  Tensor to_tensor() const;  ///< f64, of shape (rows, columns).

  /// A table of these columns in this order. Any of the file's numeric columns may be named, even
  /// one that was left out. Case and stray spaces are ignored, unless that leaves a choice. No
  /// values are copied.
  Table select(const std::vector<std::string>& names) const;

 private:
  friend struct detail::StoredRows;
  std::shared_ptr<const detail::TableState> state_;
};

/// The path "-" is standard input. Any format may be gzipped.
Table read_table(const std::string& path, const TableOptions& options = {});

/// Every column of a table, with its cells as trimmed UTF-8 text.
struct TextTable {
  std::vector<std::vector<std::string>> cells;  ///< cells[column][row]
  TableReport report;                           ///< Holds the columns' names.
};

TextTable read_text_table(const std::string& path, const TableFormat& format = {});

/// Writes a NumPy array of the tensor's shape and type. The path "-" is standard output.
void write_npy(const std::string& path, const Tensor& values);

}  // namespace polyad
#pragma GCC visibility pop
