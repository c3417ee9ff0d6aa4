#include "io/text/unicode.hpp"

namespace polyad {
namespace {

bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xE000; }

}  // namespace

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const std::size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < more) return invalid_character;
  char32_t character = lead & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return invalid_character;
    character = character << 6 | (byte & 0x3F);
  }
  const char32_t least = more == 3 ? 0x10000 : more == 2 ? 0x800 : 0x80;
  if (character < least || character > 0x10FFFF || is_surrogate(character)) {
    return invalid_character;
  }
  text.remove_prefix(more);
  return character;
}

void append_utf8(std::string& text, char32_t character) {
  if (character > 0x10FFFF || is_surrogate(character)) character = U'�';
  const int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  const char32_t lead_bits = more == 0 ? 0 : 0xFF80U >> more;
  text += static_cast<char>(lead_bits | character >> (6 * more));
  for (int i = more - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((character >> (6 * i)) & 0x3F));
  }
}

char32_t join_surrogates(char32_t high, char32_t low) {
  if (high >> 10 != 0x36 || low >> 10 != 0x37) return invalid_character;
  return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

}  // namespace polyad
