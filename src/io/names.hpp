// Names that people type: matching them kindly, and making them safe.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace polyad {

/// Without blanks at either end, no-break spaces included.
std::string_view trim(std::string_view text);
/// The trimmed parts. Empty text has none.
std::vector<std::string> split_list(std::string_view text, char separator = ',');
/// "a, b, c", ending in "and 7 more" beyond `most` names.
std::string list_names(std::span<const std::string> names, std::size_t most = 12);
/// Text from a file, made fit for a terminal: shortened, and without control characters.
std::string printable(std::string_view text);
std::string in_quotes(std::string_view text);  ///< The same, in quotes.

/// Lower case, trimmed, with single spaces: names match if these are equal.
std::string fold_name(std::string_view name);
/// The same in its own case and width: labels are one value if these are equal.
std::string normal_name(std::string_view name);

/// Finds many names in one list, which must outlive it.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names);
  /// An exact match, or else the only one regardless of stray spaces, and then of case.
  std::optional<std::size_t> find(std::string_view wanted) const;

 private:
  std::unordered_map<std::string_view, std::size_t> exact_;
  std::unordered_map<std::string, std::optional<std::size_t>> normal_, folded_;
};

/// NameIndex::find, for one name.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted);
/// The name that `wanted` is probably a slip for, or "".
std::string nearest_name(std::span<const std::string> names, std::string_view wanted);
/// find_name, or an InputError such as
/// "<owner> has no <what> 'colr'; did you mean 'colour'? It has: shape, colour".
std::size_t require_name(std::span<const std::string> names, std::string_view wanted,
                         std::string_view owner, std::string_view what);

/// Orders runs of digits by their value, so that "2.png" comes before "10.png".
bool natural_less(std::string_view first, std::string_view second);

/// One harmless path component: never empty, hidden, or able to leave its folder.
std::string safe_file_name(std::string_view label);

}  // namespace polyad
