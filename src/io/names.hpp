// Names that people type: matching them kindly, and making them safe.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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
/// An exact match, or else the first regardless of case and stray spaces.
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
