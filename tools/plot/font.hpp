// Text as pen strokes, traced from stb_easy_font's pixels so that it is smooth at any size.
#pragma once

#include <string_view>
#include <vector>

#include "plot/canvas.hpp"

namespace polyad {

/// The unit is the height of a capital letter. x starts at 0, and y = 0 is at half that height.
struct Lettering {
  std::vector<Segment> strokes;
  double length = 0;
};

/// The font has only ASCII: accents are dropped, and other characters become '?'.
Lettering letter(std::string_view text);

}  // namespace polyad
