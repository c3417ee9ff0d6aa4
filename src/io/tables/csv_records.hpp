// Splitting delimited text into records and cells.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace polyad {

/// Values of a separator that are not simply the character between cells.
inline constexpr char blank_runs = ' ';
inline constexpr char wide_gaps =
    '\v';  ///< Two blanks or more, so that names may hold single ones.
inline constexpr char no_separator = '\n';

struct Cell {
  std::string_view text;  ///< Trimmed and without its quotes. Quotes within are still doubled.
  bool quoted = false;
  bool is_plain_number = false;  ///< See RecordReader::expect_numbers.
  double number = 0;

  std::string unescaped() const;
};

struct Record {
  std::size_t start = 0, end = 0;  ///< Offsets in the text.
  std::vector<Cell> cells;
  bool after_gap = false;  ///< An empty row lies just above.

  std::size_t filled_width() const;  ///< Without the empty cells at the end.
  std::size_t filled_cells() const;
  /// Whether it starts with '#' and no space: a comment, or perhaps a value such as "#ff8800".
  bool starts_with_hash() const;
};

/// UTF-8 text, and its name for messages.
struct Document {
  std::string_view text;
  std::string_view source;

  /// For example "iris.csv, line 12".
  std::string place(std::size_t offset) const;
  std::size_t line_end(std::size_t offset) const;
  std::size_t next_line(std::size_t offset) const;
};

/// Skips comment lines and rows without any value.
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
  std::int64_t comments = 0, empty_rows = 0;

 private:
  bool read_cells(Record& record);
  bool is_blank(std::size_t offset) const;
  std::size_t skip_blanks(std::size_t offset) const;
  std::size_t cell_end(std::size_t offset) const;
  bool read_quoted(Cell& cell);
  bool read_number(Cell& cell);

  Document document_;
  char separator_, decimal_ = 0;
  std::size_t offset_, kept_width_ = SIZE_MAX;
  std::array<bool, 256> ends_cell_{};
  bool has_open_quote_ = false;
};

/// The first records from `offset`, without comments: enough to see how a table is laid out.
std::vector<Record> sample_records(const Document& document, char separator, std::size_t offset);
/// The commonest number of cells, or the larger in a tie.
std::size_t usual_width(const std::vector<Record>& records);

}  // namespace polyad
