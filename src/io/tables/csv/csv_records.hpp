// Splitting delimited text into records and cells.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace polyad {

/// Values of a separator that are not simply the character between cells.
/// blank_runs is one blank or more. wide_gaps is two or more, so that names may hold single blanks.
inline constexpr char blank_runs = ' ';
inline constexpr char wide_gaps = '\v';
inline constexpr char no_separator = '\n';

/// One entry of the table, as the text has it.
struct Cell {
  std::string_view text;  ///< Trimmed and without its quotes. Quotes within are still doubled.
  bool quoted = false;
  bool is_plain_number = false;  ///< See RecordReader::expect_numbers.
  double number = 0;

  /// The text itself, also without the apostrophe that CsvWriter puts before a formula.
  std::string unescaped() const;
};

/// How a line starts. Whether a marked one is a comment depends on its cells.
enum class Mark {
  none,
  hash,   ///< "#" and no blank, as in "#ff8800".
  prose,  ///< "# ", "// " or a code fence.
};

/// One line split into cells, or several lines if a quoted cell has line breaks.
struct Record {
  std::size_t start = 0, end = 0;  ///< Offsets in the text.
  std::vector<Cell> cells;
  Mark mark = Mark::none;
  bool after_empty_row = false;  ///< An empty row lies just above.

  std::size_t filled_width() const;  ///< Without the empty cells at the end.
  std::size_t filled_cells() const;
  const Cell& first_filled() const;  ///< Or the last cell.
  bool fits(std::size_t width) const { return cells.size() >= width && filled_width() <= width; }
};

/// A piece of a document as offsets, which unlike a view are valid for every rank's copy of the
/// text.
struct Excerpt {
  std::size_t start = 0, size = 0;
};

/// UTF-8 text, and its name for messages.
struct Document {
  std::string_view text;
  std::string_view source;

  /// For example "iris.csv, line 12".
  std::string place(std::size_t offset) const;
  std::string_view at(Excerpt excerpt) const { return text.substr(excerpt.start, excerpt.size); }
  Excerpt excerpt(std::string_view piece) const;
  std::string quoted_line(const Record& row) const;
  std::size_t line_end(std::size_t offset) const;
  std::size_t next_line(std::size_t offset) const;
};

/// Counts the cells of one kind, such as those with a unit. For messages, it keeps the first, and
/// the first whose key differs from that one's.
struct Occurrences {
  std::int64_t count = 0;
  Excerpt first, key, unlike;  ///< Cells are compared by `key`, a part of them such as the unit.

  bool all_alike() const { return unlike.size == 0; }
  void add(const Document& document, std::string_view cell, std::string_view cells_key);
  void add(const Document& document, std::string_view cell) { add(document, cell, cell); }
  void add(const Document& document, const Occurrences& later);
};

/// Reads one record after another, and skips those whose cells are all empty.
class RecordReader {
 public:
  RecordReader(const Document& document, char separator, std::size_t offset);

  /// False once no record starts before `limit`. Throws for an unclosed quote.
  bool next(Record& record, std::size_t limit = SIZE_MAX);
  /// The same, but false for an unclosed quote, which may only mean that the separator is wrong.
  bool try_next(Record& record, std::size_t limit = SIZE_MAX);

  /// From now on, reads plain numbers with this decimal mark in the same pass that finds their end.
  void expect_numbers(char decimal);
  /// From now on, delivers rows without any value if they have this many cells.
  void keep_empty_rows(std::size_t width) { kept_width_ = width; }

  std::size_t offset() const { return offset_; }
  std::int64_t empty_rows = 0;

 private:
  bool read_cells(Record& record);
  Mark mark_at(std::size_t offset) const;
  bool is_blank(std::size_t offset) const;
  std::size_t skip_blanks(std::size_t offset) const;
  std::size_t cell_end(std::size_t offset) const;
  bool read_quoted(Cell& cell, Mark mark);
  bool read_number(Cell& cell);

  Document document_;
  char separator_, decimal_ = 0;
  std::size_t offset_, kept_width_ = SIZE_MAX;
  std::array<bool, 256> ends_cell_{};
  bool has_open_quote_ = false;
};

/// The first records from `offset`, without likely comments: enough to see how a table is laid out.
std::vector<Record> sample_records(const Document& document, char separator, std::size_t offset);
/// The commonest number of cells, or the larger in a tie.
std::size_t usual_width(const std::vector<Record>& records);

}  // namespace polyad
