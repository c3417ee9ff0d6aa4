// Text for people: matching the names that they type, and printing numbers and tables.
// polyad.hpp does not include this header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace polyad {

/// Removes blanks from both ends, including no-break spaces.
std::string_view trim(std::string_view text);
/// Splits a list, and trims each part. Empty text has no parts.
std::vector<std::string> split_list(std::string_view text, char separator = ',');
/// "a, b, c", ending in "and 7 more" beyond `most` names.
std::string list_names(std::span<const std::string> names, std::size_t most = 12);
/// Text from a file, made fit for a terminal: shortened, and without control characters.
std::string printable(std::string_view text);
std::string in_quotes(std::string_view text);  ///< The same, in quotes.

/// The form in which names are compared: in lower case, trimmed, and with single spaces.
std::string fold_name(std::string_view name);

/// The index of a name. Without an exact match it ignores stray spaces, and then case too, as long
/// as that leaves only one match.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted);
/// The name that `wanted` is probably a misspelling of, or "".
std::string nearest_name(std::span<const std::string> names, std::string_view wanted);
/// find_name, or an InputError such as
/// "<owner> has no <what> 'colr'; did you mean 'colour'? It has: shape, colour".
std::size_t require_name(std::span<const std::string> names, std::string_view wanted,
                         std::string_view owner, std::string_view what);

/// Orders runs of digits by their value, so that "2.png" comes before "10.png".
bool natural_less(std::string_view first, std::string_view second);

/// Turns a label into a file's name that is not empty, not hidden, and cannot leave its folder.
std::string safe_file_name(std::string_view label);

std::string fixed(double value, int decimals);           ///< "-1130.26"
std::string percent(double fraction, int decimals = 1);  ///< "84.6%"
std::string grouped(std::int64_t count);                 ///< "60,000"
/// The shortest text that reads back as the same double. Whole numbers have no exponent.
std::string exact_text(double value);

/// Counts characters, not the bytes of UTF-8.
std::size_t text_width(std::string_view text);

class AlignedTable;
std::string to_string(const AlignedTable& table);  ///< Without a final line break.

/// Aligned columns. Those in which every cell is a number align right.
class AlignedTable {
 public:
  AlignedTable() = default;  ///< Without a heading.
  explicit AlignedTable(std::vector<std::string> heading);

  void add_row(std::vector<std::string> cells);

 private:
  friend std::string to_string(const AlignedTable& table);

  std::vector<std::vector<std::string>> rows_;
  bool has_heading_ = false;
};

}  // namespace polyad
#pragma GCC visibility pop
