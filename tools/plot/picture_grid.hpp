// A table of pictures, with labelled rows and columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plot/canvas.hpp"

namespace polyad {

using Caption = std::vector<std::string>;  ///< Its lines.

/// One place in the grid, which can hold several pictures.
struct GridTile {
  std::vector<PixelView> pictures;  ///< Of one size throughout the grid. May be empty.
  bool framed = false;              ///< Gets a coloured frame.
  std::vector<Caption> captions{};  ///< One above each of its first pictures.
};

struct PictureGrid {
  std::string title;
  std::int64_t columns = 1;
  std::vector<GridTile> tiles;             ///< Row by row. The last row may be short.
  std::vector<std::string> row_labels;     ///< One for each row, or none.
  std::vector<std::string> column_labels;  ///< One for each column, or none.
  std::string frame_meaning;               ///< The legend, such as "never seen in training".
  std::int64_t pictures_across = 0;        ///< Within a tile. 0 puts them all side by side.
  std::int64_t zoom = 0;                   ///< 0 enlarges small pictures as far as suits the grid.
};

Canvas draw(const PictureGrid& grid);

}  // namespace polyad
