// Working out how a text table is written: separator, header, footer and decimal marks.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "io/tables/csv/csv_records.hpp"
#include "io/tables/table_data.hpp"

namespace polyad {

/// What the text says about one column before its rows are read.
struct ColumnLayout {
  bool is_numeric = false;
  char decimal = 0;   ///< 0 if nothing shows which; a point is then assumed.
  Excerpt ambiguous;  ///< A cell like "1,234", if it has two likely readings.
  Excerpt unit;       ///< From a row of units under the header.
};

/// Everything that reading any part of the rows needs. It holds no pointer into the text.
struct CsvLayout {
  char separator = ',';
  std::size_t body_start = 0, body_end = 0;
  std::vector<ColumnLayout> columns;
  std::vector<std::string> header;  ///< One name for each column, or none.
  std::vector<std::string> notes, warnings;
  bool starts_whole = false;  ///< Whether the sample's first column is free of decimal marks.

  bool has_decimal_comma() const {
    return std::ranges::count(columns, ',', &ColumnLayout::decimal) > 0;
  }
  auto fields() {
    return std::tie(separator, body_start, body_end, columns, header, notes, warnings,
                    starts_whole);
  }
};

/// Guesses what `format` leaves open. Throws, naming the option to give, if a guess would be
/// unsafe.
CsvLayout find_layout(const Document& document, const TableFormat& format,
                      const ModelColumns& expected = {});

/// The lines that were skipped, and the rows that may not be data.
struct LineCensus {
  std::int64_t comments = 0, ignored = 0, empty_rows = 0;
  Occurrences commented_rows;  ///< Comments that would be rows without their mark.
  Occurrences sums, means;     ///< Rows that start with a word such as "Total" or "Mean".

  /// Notes what was skipped.
  void report(const Document& document, TableReport& report) const;
};

/// Reads the rows of data from an offset on, and counts the lines that are not data.
class RowReader {
 public:
  RowReader(const Document& document, const CsvLayout& layout, const TableFormat& format,
            std::size_t offset);

  /// Reads the next row that starts before `limit`. It has at least a cell for each column, and
  /// any further ones are empty.
  bool next(Record& row, std::size_t limit = SIZE_MAX);

  RecordReader records;
  LineCensus lines;

 private:
  bool is_comment(const Record& row);
  bool repeats_header(const Record& row) const;

  const Document& document_;
  const CsvLayout& layout_;
  const TableFormat& format_;
};

// The steps of find_layout, in their order.

char guess_separator(const Document& document, std::size_t offset, const TableFormat& format);
/// Finds the columns, the header and the first row of data. `sample` is not empty.
void find_heading(const Document& document, const std::vector<Record>& sample,
                  const TableFormat& format, const ModelColumns& expected, CsvLayout& layout);
/// Leaves out a remark that an empty row sets apart below the data.
void cut_remarks(const Document& document, CsvLayout& layout);
void find_decimal_marks(const Document& document, const TableFormat& format,
                        const ModelColumns& expected, CsvLayout& layout);
/// Leaves out final rows with a name such as "Total", if their numbers match the columns above.
void cut_totals(const Document& document, const TableFormat& format, CsvLayout& layout);

enum class RowRole { data, names, doubtful };

/// Whether the first of the rows, which has numbers in the numeric columns, holds names such as
/// years, wavelengths or pandas' 0, 1, 2.
RowRole classify_row_of_numbers(std::span<const Record> rows, const std::vector<bool>& is_numeric);

enum class Summary { none, sum, mean };

/// What a row claims to be by its first cell, such as "Total" or "Average".
Summary summary_named(std::string_view cell);

}  // namespace polyad
