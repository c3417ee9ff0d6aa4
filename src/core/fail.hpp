// Building error messages. The parts are joined only when something has gone wrong.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "polyad/error.hpp"
#include "polyad/shape.hpp"

namespace polyad {

/// Six significant digits, whatever the locale.
std::string format_number(double value);

template <class Part>
void append_text(std::string& text, const Part& part) {
  if constexpr (std::convertible_to<Part, std::string_view> || std::same_as<Part, char>) {
    text += part;
  } else if constexpr (std::integral<Part>) {
    text += std::to_string(part);
  } else if constexpr (std::floating_point<Part>) {
    text += format_number(static_cast<double>(part));
  } else {
    text += to_string(part);
  }
}

/// Joins strings, numbers, and anything with a to_string, such as shapes.
template <class... Parts>
std::string join_text(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  throw InputError(join_text(parts...));
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) reject(parts...);
}

}  // namespace polyad
