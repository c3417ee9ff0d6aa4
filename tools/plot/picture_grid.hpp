// A table of pictures, with labelled rows and columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plot/canvas.hpp"

namespace polyad {

using Caption = std::vector<std::string>;  ///< Its lines.

struct GridCell {
  std::vector<PixelView> pictures;  ///< Of one size throughout the grid. May be empty.
  bool marked = false;              ///< Gets a coloured frame.
  std::vector<Caption> captions{};  ///< Above its first pictures.
};

struct PictureGrid {
  std::string title;
  std::int64_t columns = 1;
  std::vector<GridCell> cells;             ///< Row by row. The last row may be short.
  std::vector<std::string> row_labels;     ///< One for each row, or none.
  std::vector<std::string> column_labels;  ///< One for each column, or none.
  std::string mark_meaning;                ///< The legend, such as "never seen in training".
  std::int64_t pictures_across = 0;        ///< Within a cell. 0 puts them all side by side.
  std::int64_t zoom = 0;                   ///< 0 enlarges small pictures as far as suits the grid.
};

Canvas draw(const PictureGrid& grid);

}  // namespace polyad
