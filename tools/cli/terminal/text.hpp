// Durations, lists and paragraphs for people to read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "polyad/text.hpp"

namespace polyad::cli {

std::string duration(double seconds);  ///< "4.2 s", "2 min 05 s"
/// "a, b, c"
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

/// Lines of at most `width` characters, broken at spaces and at each '\n'.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

}  // namespace polyad::cli
