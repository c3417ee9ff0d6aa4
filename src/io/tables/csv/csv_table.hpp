// Tables from delimited text, in steps: open the text, find its layout, parse any range of its
// rows, and classify the columns by the census of all the rows.
#pragma once

#include "io/tables/csv/csv_layout.hpp"
#include "io/text/encoding.hpp"

namespace polyad {

/// Decodes the text, and refuses files of other kinds by name. See require_utf8.
DecodedText open_text(const Bytes& file, const TableFormat& format, const std::string& source);

/// Starts the table's report with what the layout shows, including the columns' names.
TableReport report_of(const Document& document, const DecodedText& text, const CsvLayout& layout);

/// Counts the kinds of cell in one column.
struct ColumnCensus {
  NumberCensus numbers;  ///< Words and infinities are among its gaps.
  Occurrences words, infinities;
  Occurrences signs, units;  ///< Such as $ and kg. A 0 is the same in any unit, so is not counted.
  Occurrences grouped;       ///< Cells like "1,234", where nothing showed the decimal mark.
};

struct TextCensus {
  LineCensus lines;
  std::vector<ColumnCensus> columns;

  void add(const Document& document, const TextCensus& later);
};

struct ParsedRows {
  std::size_t end = 0;  ///< Where the next row starts.
  TextCensus census;
  Bytes values;  ///< f64 [rows, columns]
  Bytes kept;    ///< For KeptCells.
};

/// Parses the rows that start in [start, limit), on all threads. `start` must not lie within a
/// row. The cells of the columns in `keep` are also kept as text.
ParsedRows parse_rows(const Document& document, const CsvLayout& layout, const TableFormat& format,
                      const std::vector<std::size_t>& keep, std::size_t start, std::size_t limit);

/// A table that holds `rows`. Its columns are classified by `whole`, the census of the whole file.
TableData table_of_text(const DecodedText& text, const CsvLayout& layout, TableReport report,
                        const ParsedRows& rows, const TextCensus& whole);

}  // namespace polyad
