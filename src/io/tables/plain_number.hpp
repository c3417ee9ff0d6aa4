// The quick way to read a number such as -12.375, which is what nearly every cell holds.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "io/text/unicode.hpp"

namespace polyad {

/// Reads the finite number at the start of the text, correctly rounded, and returns its length.
/// Returns 0 for anything else, and for the rarer forms, which parse_number reads.
inline std::size_t read_plain_number(std::string_view text, char decimal, double& value) {
  static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char *const start = text.data(), *const end = start + text.size();
  const bool is_negative = start != end && *start == '-';
  const char* at = start + (is_negative ? 1 : 0);
  std::uint64_t mantissa = 0;
  const auto take_digits = [&] {
    const char* first = at;
    for (; at != end && is_digit(*at); ++at) mantissa = mantissa * 10 + (*at - '0');
    return at - first;
  };
  const std::ptrdiff_t whole_digits = take_digits();
  const bool has_mark = at != end && *at == decimal;
  at += has_mark ? 1 : 0;
  const std::ptrdiff_t decimals = has_mark ? take_digits() : 0;
  if (whole_digits + decimals == 0) return 0;

  // Up to 15 digits, both operands are exact, so the division rounds once.
  if (whole_digits + decimals <= 15 && (at == end || (*at | 0x20) != 'e')) {
    const double magnitude =
        static_cast<double>(static_cast<std::int64_t>(mantissa)) / powers[decimals];
    value = std::copysign(magnitude, 0.5 - static_cast<double>(is_negative));
    return at - start;
  }
  if (decimal != '.') return 0;
  const auto [last, error] = std::from_chars(start, end, value);
  return error == std::errc() ? last - start : 0;
}

}  // namespace polyad
