// Numbers and tables for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace polyad {

std::string fixed(double value, int decimals);           ///< "-1130.26"
std::string percent(double fraction, int decimals = 1);  ///< "84.6%"
std::string grouped(std::int64_t count);                 ///< "60,000"

/// Counts characters, not the bytes of UTF-8.
std::size_t text_width(std::string_view text);

/// Aligned columns. Those in which every cell is a number align right.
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

}  // namespace polyad
