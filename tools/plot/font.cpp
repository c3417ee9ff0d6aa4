#include "plot/font.hpp"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace polyad {
namespace {

constexpr double capital_height = 7;  // In the font's pixels.
constexpr double letter_spacing = -0.2;

using Pixels = std::set<std::pair<int, int>>;  // The x and y of each one that is set.

Pixels pixels_of(char character) {
  struct Vertex {
    float x, y, z, color;
  };
  std::array<Vertex, 256> corners{};  // Four for each rectangle, clockwise from its top left.
  std::array<char, 2> text{character};
  const int count = stb_easy_font_print(0, 0, text.data(), nullptr, corners.data(), sizeof corners);
  Pixels pixels;
  for (int i = 0; i < 4 * count; i += 4) {
    const Vertex& first = corners[i];
    const Vertex& last = corners[i + 2];
    for (int y = static_cast<int>(first.y); y < static_cast<int>(last.y); ++y) {
      for (int x = static_cast<int>(first.x); x < static_cast<int>(last.x); ++x) {
        pixels.emplace(x, y);
      }
    }
  }
  if (character == '0') {  // The slash is removed, since it makes a small zero look like an eight.
    const int left = pixels.begin()->first;
    const int right = pixels.rbegin()->first;
    std::erase_if(pixels, [&](const auto& pixel) {
      return pixel.first > left && pixel.first < right && pixel.second > 0 && pixel.second < 6;
    });
  }
  return pixels;
}

// Turns a character into strokes between its neighbouring pixels. A diagonal stroke is left out
// where two straight ones already join its ends.
Lettering trace(char character) {
  const Pixels pixels = pixels_of(character);
  const auto center = [](int x, int y) {
    return Point{(x + 0.5) / capital_height, (y + 0.5) / capital_height - 0.5};
  };
  Lettering glyph;
  for (const auto& [x, y] : pixels) {
    for (const auto& [right, down] : {std::pair{0, 0}, {1, 0}, {0, 1}, {1, 1}, {-1, 1}}) {
      const bool cuts_corner = right != 0 && down != 0 &&
                               (pixels.contains({x + right, y}) || pixels.contains({x, y + down}));
      if (pixels.contains({x + right, y + down}) && !cuts_corner) {
        glyph.strokes.push_back({center(x, y), center(x + right, y + down)});
      }
    }
  }
  std::array<char, 2> text{character};
  glyph.length = (stb_easy_font_width(text.data()) + letter_spacing) / capital_height;
  return glyph;
}

const Lettering& glyph_of(char printable) {
  static const std::vector<Lettering> glyphs = [] {
    std::vector<Lettering> traced;
    for (char character = ' '; character <= '~'; ++character) traced.push_back(trace(character));
    return traced;
  }();
  return glyphs[printable - ' '];
}

// Removes one character of UTF-8 from the front, and returns the ASCII that looks most like it.
char take_printable(std::string_view& text) {
  constexpr std::string_view from_c0_to_ff =
      "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy";
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);

  const auto lead = static_cast<unsigned char>(character[0]);
  if (lead < 0x7F) return std::max(character[0], ' ');
  if (lead == 0xC3 && length == 2) return from_c0_to_ff[character[1] & 0x3F];
  if (character == "\u2212" || character == "\u2013") return '-';
  if (character == "\u00B5" || character == "\u03BC") return 'u';
  return character == "\u00B0" ? 'o' : '?';
}

}  // namespace

Lettering letter(std::string_view text) {
  Lettering line;
  while (!text.empty()) {
    const Lettering& glyph = glyph_of(take_printable(text));
    for (const auto& [from, to] : glyph.strokes) {
      line.strokes.push_back({{from.x + line.length, from.y}, {to.x + line.length, to.y}});
    }
    line.length += glyph.length;
  }
  return line;
}

}  // namespace polyad
