// Numbers, paragraphs and tables for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace polyad::cli {

std::string fixed(double value, int decimals);           ///< "-1130.26"
std::string percent(double fraction, int decimals = 1);  ///< "84.6%"
std::string grouped(std::int64_t count);                 ///< "60,000"
std::string duration(double seconds);                    ///< "4.2 s", "2 min 05 s"
/// "a, b, c"
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

/// Counts characters, not the bytes of UTF-8.
std::size_t text_width(std::string_view text);
/// Lines of at most `width` characters, broken at spaces and at each '\n'.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

/// Aligned columns, for Console::print. Those in which every cell is a number align right.
class AlignedTable {
 public:
  AlignedTable() = default;  ///< Without a heading.
  explicit AlignedTable(std::vector<std::string> heading);

  void add_row(std::vector<std::string> cells);

  /// Without a final line break.
  friend std::string to_string(const AlignedTable& table);

 private:
  std::vector<std::vector<std::string>> rows_;
  bool has_heading_ = false;
};

}  // namespace polyad::cli
