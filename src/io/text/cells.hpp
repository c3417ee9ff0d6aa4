// What one cell of a table holds.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "polyad/text.hpp"

namespace polyad {

/// Reads a trimmed cell with that decimal mark. Takes thousands separators, a typographic minus,
/// accountants' brackets, a currency sign, and a percentage (as a fraction). The result may be
/// infinite, but is never NaN.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// Whether a cell is a number with either decimal mark.
bool could_be_number(std::string_view cell);

/// Whether a trimmed cell is empty, or one of the usual ways to say "no number".
bool means_missing(std::string_view cell);
/// The same for a label, where "none" and "unknown" may well be values.
bool means_no_label(std::string_view cell);
/// Whether it is one of a user's own spellings, regardless of case.
bool is_one_of(std::string_view cell, std::span<const std::string> spellings);

/// The percent or currency sign within a cell. Empty if it has none.
std::string_view sign_of(std::string_view cell);
/// The "kg" of "12.5 kg". Empty for any other kind of cell.
std::string_view unit_of(std::string_view cell);
/// Whether a cell could be a number, with or without a unit.
bool is_quantity(std::string_view cell);
/// The cell without its unit.
std::string_view without_unit(std::string_view cell, std::string_view unit);
/// For example "mm", "[counts]" or "mg/l".
bool looks_like_unit(std::string_view cell);
bool looks_like_date(std::string_view cell);

/// Whether text needs a leading apostrophe in CSV, to keep a spreadsheet from running it as a
/// formula. A formula that already has apostrophes gets one more, so that reading can always remove
/// one.
bool needs_apostrophe(std::string_view text);

}  // namespace polyad
