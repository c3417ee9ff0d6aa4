// A table as it was read: every column, before any is chosen. It may hold only a range of the
// file's rows, but what it says about the columns is true of the whole file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/array.hpp"
#include "io/tables/number_census.hpp"
#include "polyad/table.hpp"

namespace polyad {

/// Something wrong with a cell. Its line is looked up only if it is reported.
struct Finding {
  std::size_t at = 0;
  std::string text;  ///< Empty if nothing is wrong.
};

struct StoredColumn {
  std::string name;  ///< Empty if the file gives none.
  Elements values;
  std::int64_t held_gaps = 0;  ///< Missing values in the rows that this table holds.
  NumberCensus census;
  Notation notation;
  std::string role_doubt;  ///< Why the choice to use it or to leave it out may be wrong.
  Finding flaw;            ///< If set, using the column is an error.
  Finding doubt;           ///< If set, using the column gives a warning.
};

/// The text of some columns' cells, row after row.
class KeptCells {
 public:
  KeptCells() = default;
  explicit KeptCells(Bytes packed) : packed_(std::move(packed)) {}

  static void pack(std::string_view cell, std::string& packed);
  std::string_view next();

 private:
  Bytes packed_;
};

struct TableData {
  std::int64_t rows = 0;  ///< Those that this table holds, which may not be all of the file's.
  bool is_text = false;
  std::vector<StoredColumn> columns;
  std::vector<std::shared_ptr<const void>> owners;
  /// A column whose `reason` is set here is left out, unless the caller asks for it.
  TableReport report;
  std::function<std::string(std::size_t)> place;  ///< For example "iris.csv, line 12".
  std::vector<std::string> missing_spellings;
  KeptCells kept;
};

/// The columns that a model was fitted to, for reading another file in the same way.
struct ModelColumns {
  std::vector<std::string> names;
  TableNotation notation;
  bool keeps_all = false;  ///< Whether every column is also kept as text.
};

/// Marks the numeric columns that are not measurements, such as ids and years, to be left out.
void mark_bookkeeping_columns(TableData& table);
/// Prepares a warning for values such as -999, which usually stand for a missing value.
void mark_missing_codes(TableData& table);

Table choose_columns(TableData table, const TableOptions& options);
/// Views every column of an array, under these names or none.
Table whole_table(const Array& values, const std::vector<std::string>& names);
/// A table without rows, of a matrix or a vector.
Table empty_table(const Shape& shape);

}  // namespace polyad
