#include "cli/terminal/text.hpp"

#include <cmath>

#include "polyad/require.hpp"

namespace polyad::cli {
namespace {

std::string two_digits(std::int64_t value) { return join_text(value < 10 ? "0" : "", value); }

}  // namespace

std::string duration(double seconds) {
  if (seconds < 9.95) return join_text(fixed(seconds, seconds < 0.995 ? 2 : 1), " s");
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return join_text(whole, " s");
  if (whole < 3600) return join_text(whole / 60, " min ", two_digits(whole % 60), " s");
  return join_text(whole / 3600, " h ", two_digits(whole / 60 % 60), " min");
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += separator;
    text += words[i];
  }
  return text;
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines(1);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \n"));
    if (!lines.back().empty()) {
      if (text_width(lines.back()) + 1 + text_width(word) > width) {
        lines.emplace_back();
      } else {
        lines.back() += ' ';
      }
    }
    lines.back() += word;
    text.remove_prefix(word.size());
    if (text.starts_with('\n')) lines.emplace_back();
    if (!text.empty()) text.remove_prefix(1);
  }
  return lines;
}

}  // namespace polyad::cli
