// Writing CSV that reads back exactly, and that a spreadsheet will not run as formulas.
// polyad.hpp does not include this header.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "polyad/files.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// For example `csv.text("x").number(0.5).end_row()`, and commit() at the end. The first row is
/// the header.
class CsvWriter {
 public:
  explicit CsvWriter(const std::string& path) : file_(path) {}  ///< "-" is standard output.

  CsvWriter& text(std::string_view cell);
  CsvWriter& number(double cell);  ///< The shortest form that reads back exactly. NaN is empty.
  CsvWriter& percentage(double fraction);  ///< Writes 0.125 as 12.5%.
  CsvWriter& integer(std::int64_t cell);
  void end_row();
  void commit() { file_.commit(); }

 private:
  CsvWriter& raw(std::string_view cell);

  AtomicFile file_;
  std::string row_;
  bool row_has_cells_ = false, is_header_ = true;
};

}  // namespace polyad
#pragma GCC visibility pop
