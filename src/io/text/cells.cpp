#include "io/text/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "io/text/unicode.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

using Words = std::initializer_list<std::string_view>;

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c + 32 : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool is_among(std::string_view cell, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(cell, word); });
}

std::string_view take_prefix(std::string_view& text, Words prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return prefix;
  }
  return {};
}

/// Removes one of the affixes, and the blanks beside it.
bool strip_front(std::string_view& text, Words prefixes) {
  const bool found = !take_prefix(text, prefixes).empty();
  text = trim(text);
  return found;
}

bool strip_back(std::string_view& text, Words suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text = trim(text.substr(0, text.size() - suffix.size()));
    return true;
  }
  return false;
}

std::size_t move_digits(std::string_view& text, std::string& plain) {
  const std::size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
  plain += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

/// Moves the digits before the decimal mark to `plain`, without their thousands separators. Returns
/// false unless the groups have three digits, or follow the Indian style of 12,34,567.
bool move_whole_part(std::string_view& text, char decimal, std::string& plain) {
  const Words marks{decimal == '.' ? "," : ".", "'", "’", " "};
  std::size_t group = move_digits(text, plain);
  const std::string_view mark = take_prefix(text, marks);
  if (mark.empty()) return true;
  if (group == 0 || group > 3 || plain.front() == '0') return false;
  const std::size_t first_group = group, inner_group = group = move_digits(text, plain);
  const bool is_indian = inner_group == 2 && first_group <= 2 && mark == ",";
  while (!take_prefix(text, {mark}).empty()) {
    if (group != (is_indian ? 2 : 3)) return false;
    group = move_digits(text, plain);
  }
  return group == 3;
}

std::optional<double> parse_unsigned(std::string_view text, char decimal) {
  if (is_among(text, {"inf", "infinity", "∞"})) return INFINITY;
  std::string plain;
  if (!move_whole_part(text, decimal, plain)) return std::nullopt;
  if (text.starts_with(decimal)) {
    text.remove_prefix(1);
    plain += '.';
    move_digits(text, plain);
  }
  bool is_tiny = false;
  if (const auto mark = take_prefix(text, {"e+", "e-", "e", "d+", "d-"}); !mark.empty()) {
    is_tiny = mark.ends_with('-');
    plain += is_tiny ? "e-" : "e";
    move_digits(text, plain);
  }
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (!text.empty() || plain.empty() || end != plain.data() + plain.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) return is_tiny ? 0 : INFINITY;
  return value;
}

std::optional<double> parse_decorated(std::string_view cell, char decimal) {
  const bool has_inner_dashes =
      cell.size() > 2 && std::count(cell.begin() + 1, cell.end() - 1, '-') > 1;
  const bool is_date = has_inner_dashes || cell.find_first_of("/:") != std::string_view::npos;
  if (cell.size() > 1000 || is_date) return std::nullopt;  // Spares whole columns the work below.
  const std::string folded = fold_name(cell);  // Full-width digits and wide spaces become plain.
  std::string_view text = folded;
  const Words minus_signs{"-", "−", "–"}, currencies{"$", "€", "£", "¥", "₹"};
  int minuses = 0;
  if (text.starts_with('(') && text.ends_with(')')) {
    text = trim(text.substr(1, text.size() - 2));
    ++minuses;
  }
  if (!strip_front(text, {"+"})) minuses += static_cast<int>(strip_front(text, minus_signs));
  if (strip_front(text, currencies)) minuses += static_cast<int>(strip_front(text, minus_signs));
  const bool is_percentage = strip_back(text, {"%"});
  strip_back(text, currencies);
  minuses += static_cast<int>(strip_back(text, {"-"}));
  const std::optional<double> value = parse_unsigned(text, decimal);
  if (!value || minuses > 1) return std::nullopt;
  return (minuses == 1 ? -*value : *value) / (is_percentage ? 100 : 1);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char decimal) {
  if (cell.empty()) return std::nullopt;
  const char first = static_cast<char>(cell.front() | 0x20);
  if (first >= 'a' && first <= 'z' && first != 'i') return std::nullopt;

  // Most cells are plain, or would be but for a decimal comma.
  std::array<char, 40> copy;
  std::string_view plain = cell;
  if (decimal == ',') {
    if (cell.size() > copy.size()) return parse_decorated(cell, decimal);
    std::ranges::transform(cell, copy.begin(), [](char c) {
      return c == ',' ? '.' : c == '.' ? ',' : c;
    });
    plain = {copy.data(), cell.size()};
  }
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error == std::errc() && end == plain.data() + plain.size() && !std::isnan(value)) {
    return value;
  }
  return parse_decorated(cell, decimal);
}

bool could_be_number(std::string_view cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

bool means_no_label(std::string_view cell) {
  if (cell.size() > 7) return false;  // No spelling is longer.
  return is_among(cell, {"", "NA", "N/A", "NaN", "?", "null", "(null)", "<NA>", "\\N"}) ||
         is_among(cell, {"#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!",
                         "#NAME?"});
}

bool means_missing(std::string_view cell) {
  if (cell.size() > 7) return false;
  return means_no_label(cell) || is_among(cell, {"-", "--", "---", "–", "—", ".", "..", "..."}) ||
         is_among(cell, {"n.a.", "none", "nil", "missing", "unknown", "NaT", "-nan", "1.#QNAN",
                         "-1.#IND"});
}

bool is_one_of(std::string_view cell, std::span<const std::string> spellings) {
  return std::ranges::any_of(
      spellings, [&](const std::string& word) { return equal_ignoring_case(cell, word); });
}

std::string_view sign_of(std::string_view cell) {
  for (const std::string_view sign : {"%", "$", "€", "£", "¥", "₹"}) {
    if (const std::size_t at = cell.find(sign); at < cell.size())
      return cell.substr(at, sign.size());
  }
  return {};
}

std::string_view unit_of(std::string_view cell) {
  const std::size_t digit = cell.find_last_of("0123456789");
  if (digit == std::string_view::npos || digit + 1 == cell.size()) return {};
  const std::string_view unit = trim(cell.substr(digit + 1)), number = cell.substr(0, digit + 1);
  const bool is_apart = unit.size() < cell.size() - number.size();
  const bool is_short_word = unit.size() <= 8 && unit.find(' ') == std::string_view::npos;
  const bool is_unit = is_short_word && (is_apart || looks_like_unit(unit));
  return is_unit && could_be_number(number) && !could_be_number(cell) ? unit : "";
}

bool is_quantity(std::string_view cell) { return could_be_number(cell) || !unit_of(cell).empty(); }

std::string_view without_unit(std::string_view cell, std::string_view unit) {
  return trim(cell.substr(0, cell.size() - unit.size()));
}

bool looks_like_unit(std::string_view cell) {
  const bool is_bracketed = (cell.starts_with('(') && cell.ends_with(')')) ||
                            (cell.starts_with('[') && cell.ends_with(']'));
  const bool is_ratio = cell.size() <= 10 && cell.find('/') != std::string_view::npos &&
                        !is_digit(cell.front()) && !means_missing(cell);
  return is_bracketed || is_ratio || cell.starts_with("°") || cell.starts_with("µ") ||
         is_among(cell,
                  {"mm",  "cm",  "m",   "km", "in", "ft",  "mg",  "g",   "kg",   "lb",   "ms",
                   "s",   "sec", "min", "h",  "ml", "l",   "Hz",  "kPa", "hPa",  "kW",   "kWh",
                   "ppm", "%",   "$",   "€",  "£",  "USD", "EUR", "GBP", "days", "years"});
}

bool looks_like_date(std::string_view cell) {
  const auto count = [&](char mark) { return std::ranges::count(cell, mark); };
  return !cell.empty() && is_digit(cell.front()) && std::ranges::count_if(cell, is_digit) >= 3 &&
         (count('-') >= 2 || count('/') == 2 || count(':') >= 1 || count('.') == 2);
}

bool needs_apostrophe(std::string_view text) {
  while (text.starts_with('\'')) text.remove_prefix(1);
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text = trim(text);
  if (text.empty() || std::string_view("=+-@").find(text.front()) == std::string_view::npos)
    return false;
  // A plain negative number is harmless.
  const bool is_plain = text.find_first_not_of("0123456789.eE+-") == std::string_view::npos;
  return !(text.front() == '-' && is_plain && parse_number(text, '.'));
}

std::string exact_text(double value) {
  std::array<char, 32> text;
  char* const last = text.data() + text.size();
  const bool is_whole = std::abs(value) < 1e16 && value == std::trunc(value);
  return {text.data(), is_whole
                           ? std::to_chars(text.data(), last, value, std::chars_format::fixed).ptr
                           : std::to_chars(text.data(), last, value).ptr};
}

}  // namespace polyad
