#include "core/fail.hpp"

#include <array>
#include <charconv>

namespace polyad {

std::string format_number(double value) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {first,
          std::to_chars(first, first + digits.size(), value, std::chars_format::general, 6).ptr};
}

}  // namespace polyad
