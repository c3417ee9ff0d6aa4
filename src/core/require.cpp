#include "polyad/require.hpp"

#include <array>
#include <cstdio>

namespace polyad {

// This uses snprintf, because the tables of std::to_chars would add 136 kB to a static program.
std::string format_number(double value) {
  std::array<char, 48> digits{};
  std::snprintf(digits.data(), digits.size(), "%.6g", value);
  constexpr std::string_view plain = "0123456789+-aefin";
  std::string text;
  for (const char letter : std::string_view(digits.data())) {
    // Anything else belongs to the locale's decimal point.
    if (plain.find(letter) != std::string_view::npos) {
      text += letter;
    } else if (!text.ends_with('.')) {
      text += '.';
    }
  }
  return text;
}

std::string detail::join_parts(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.append_to(text);
  return text;
}

void detail::reject_parts(std::initializer_list<TextPart> parts) {
  throw InputError(join_parts(parts));
}

}  // namespace polyad
