// The characters of UTF-8 text, for comparing names and for JSON's escapes.
#pragma once

#include <string>
#include <string_view>

namespace polyad {

inline constexpr char32_t invalid_character = 0xFFFFFFFF;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes the first character of text that is not empty. Bad UTF-8 loses one byte, and gives
/// invalid_character.
char32_t take_character(std::string_view& text);
void append_utf8(std::string& text, char32_t character);
/// The character that two UTF-16 surrogates stand for, or invalid_character.
char32_t join_surrogates(char32_t high, char32_t low);

}  // namespace polyad
