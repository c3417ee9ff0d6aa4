// Building error messages. The parts are joined only when something has gone wrong.
// polyad.hpp does not include this header.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include "polyad/error.hpp"
#include "polyad/shape.hpp"

// Only three functions are marked as visible. Every message makes its own instance of the
// templates, and the shared library need not export those.
namespace polyad {

/// Six significant digits, whatever the locale.
[[gnu::visibility("default")]] std::string format_number(double value);

namespace detail {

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

/// Refers to a part of any type. Hiding the type lets all messages share one joining function,
/// which keeps the program small.
class TextPart {
 public:
  TextPart(const char* part)
      : part_(part), append_([](std::string& text, const void* erased) {
          text += static_cast<const char*>(erased);
        }) {}
  template <class Part>
  TextPart(const Part& part)
      : part_(&part), append_([](std::string& text, const void* erased) {
          append_text(text, *static_cast<const Part*>(erased));
        }) {}

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  const void* part_;
  void (*append_)(std::string& text, const void* part);
};

[[gnu::visibility("default")]] std::string join_parts(std::initializer_list<TextPart> parts);
[[noreturn, gnu::cold, gnu::visibility("default")]] void reject_parts(
    std::initializer_list<TextPart> parts);

}  // namespace detail

/// Joins strings, numbers, and anything with a to_string, such as shapes.
template <class... Parts>
std::string join_text(const Parts&... parts) {
  return detail::join_parts({detail::TextPart(parts)...});
}

/// Throws InputError with the joined parts as its message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  detail::reject_parts({detail::TextPart(parts)...});
}

/// The same, unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) reject(parts...);
}

}  // namespace polyad
