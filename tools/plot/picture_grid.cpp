#include "plot/picture_grid.hpp"

#include <algorithm>
#include <cmath>

#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr double margin = 20;
constexpr double title_size = 15;
constexpr double label_size = 11;
constexpr double caption_size = 9, caption_line = 15;
constexpr double longest_label = 280;
constexpr double frame_thickness = 4;
constexpr double comfortable_width = 1400;

double real(std::int64_t value) { return static_cast<double>(value); }
std::int64_t whole(double value) { return static_cast<std::int64_t>(std::ceil(value)); }

double longest(const std::vector<std::string>& labels) {
  double length = 0;
  for (const std::string& label : labels) length = std::max(length, text_length(label, label_size));
  return std::ceil(std::min(length, longest_label));
}

double caption_height(const PictureGrid& grid, std::int64_t row) {
  std::int64_t lines = 0;
  const std::int64_t end = std::min((row + 1) * grid.columns, std::ssize(grid.tiles));
  for (std::int64_t i = row * grid.columns; i < end; ++i) {
    for (const Caption& caption : grid.tiles[i].captions)
      lines = std::max(lines, std::ssize(caption));
  }
  return real(lines) * caption_line;
}

// Where everything goes, in pixels.
struct Layout {
  explicit Layout(const PictureGrid& grid);

  Box tile(std::int64_t row, std::int64_t column) const {
    const Point corner{origin.x + real(column) * (tile_size.x + gap), tops[row]};
    return {corner.x, corner.y, corner.x + tile_size.x, corner.y + tile_size.y};
  }

  std::int64_t rows = 0;
  std::int64_t across = 1;  // Pictures in one row of a tile.
  std::int64_t zoom = 1;
  Point picture_size, tile_size, origin;
  std::vector<double> tops;  // Of each row's pictures.
  double gap = 4;
  bool upward_labels = false;
  bool any_framed = false;
};

Layout::Layout(const PictureGrid& grid)
    : rows((std::ssize(grid.tiles) + grid.columns - 1) / grid.columns) {
  std::int64_t most = 1;
  Point source{1, 1};
  for (const GridTile& each : grid.tiles) {
    most = std::max<std::int64_t>(most, std::ssize(each.pictures));
    any_framed = any_framed || each.framed;
    for (const PixelView& picture : each.pictures) {
      source = {std::max(source.x, real(picture.width)), std::max(source.y, real(picture.height))};
    }
  }
  across = grid.pictures_across > 0 ? std::min(grid.pictures_across, most) : most;
  const double fitting = std::min(comfortable_width / (real(grid.columns * across) * source.x),
                                  96 / std::max(source.x, source.y));
  zoom = grid.zoom > 0 ? grid.zoom : std::max<std::int64_t>(1, static_cast<std::int64_t>(fitting));
  picture_size = {source.x * real(zoom), source.y * real(zoom)};
  tile_size = {picture_size.x * real(across), picture_size.y * real((most + across - 1) / across)};
  if (any_framed || most > 1) gap = 2 * frame_thickness + 2;

  origin = {margin, margin};
  if (!grid.row_labels.empty()) origin.x += longest(grid.row_labels) + 12;
  if (!grid.title.empty()) origin.y += title_size + 18;
  upward_labels = longest(grid.column_labels) > tile_size.x + gap - 6;
  if (!grid.column_labels.empty()) {
    origin.y += (upward_labels ? longest(grid.column_labels) : label_size) + 12;
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    tops.push_back((row == 0 ? origin.y : tops.back() + tile_size.y + gap) +
                   caption_height(grid, row));
  }
}

void draw_labels(Canvas& canvas, const PictureGrid& grid, const Layout& layout) {
  canvas.text({margin, margin + title_size / 2}, grid.title, {.size = title_size, .bold = true});
  for (std::int64_t row = 0; row < std::ssize(grid.row_labels); ++row) {
    const Box box = layout.tile(row, 0);
    canvas.text({box.left - 12, (box.top + box.bottom) / 2},
                fit_text(grid.row_labels[row], label_size, longest_label),
                {.size = label_size, .align = Align::end});
  }
  const bool upward = layout.upward_labels;
  for (std::int64_t column = 0; column < std::ssize(grid.column_labels); ++column) {
    const Box box = layout.tile(0, column);
    canvas.text(
        {(box.left + box.right) / 2, box.top - (upward ? 10 : 12 + label_size / 2)},
        fit_text(grid.column_labels[column], label_size, longest_label),
        {.size = label_size, .align = upward ? Align::start : Align::center, .upward = upward});
  }
}

void draw_caption(Canvas& canvas, const Caption& caption, Point foot, double width) {
  for (std::int64_t line = 0; line < std::ssize(caption); ++line) {
    canvas.text({foot.x, foot.y - (real(std::ssize(caption) - line) - 0.5) * caption_line},
                fit_text(caption[line], caption_size, width - 4),
                {.size = caption_size, .align = Align::center});
  }
}

void draw_tile(Canvas& canvas, const GridTile& tile, const Box& box, const Layout& layout) {
  if (tile.pictures.empty()) canvas.fill(box, colors::faint);
  for (std::int64_t i = 0; i < std::ssize(tile.pictures); ++i) {
    canvas.paste(tile.pictures[i],
                 whole(box.left + real(i % layout.across) * layout.picture_size.x),
                 whole(box.top + real(i / layout.across) * layout.picture_size.y), layout.zoom);
  }
  for (std::int64_t i = 0; i < std::min(std::ssize(tile.captions), layout.across); ++i) {
    const double width = layout.picture_size.x;
    draw_caption(canvas, tile.captions[i], {box.left + (real(i) + 0.5) * width, box.top}, width);
  }
  if (tile.framed) {
    canvas.frame({box.left - 1, box.top - 1, box.right + 1, box.bottom + 1}, colors::alert,
                 frame_thickness);
  }
}

}  // namespace

Canvas draw(const PictureGrid& grid) {
  require(grid.columns > 0 && !grid.tiles.empty(), "the grid has no pictures to draw");
  const Layout layout(grid);
  require(grid.row_labels.empty() || std::ssize(grid.row_labels) == layout.rows, "the grid has ",
          layout.rows, " rows, but ", grid.row_labels.size(), " labels for them");
  require(grid.column_labels.empty() || std::ssize(grid.column_labels) == grid.columns,
          "the grid has ", grid.columns, " columns, but ", grid.column_labels.size(),
          " labels for them");

  const Box last = layout.tile(layout.rows - 1, grid.columns - 1);
  const bool has_legend = layout.any_framed && !grid.frame_meaning.empty();
  const Box key{layout.origin.x + 2, last.bottom + 20, layout.origin.x + 14, last.bottom + 32};
  const double right =
      std::max({last.right, margin + text_length(grid.title, title_size),
                has_legend ? key.right + 12 + text_length(grid.frame_meaning, label_size) : 0});
  Canvas canvas(whole(right + margin), whole((has_legend ? key.bottom : last.bottom) + margin));

  draw_labels(canvas, grid, layout);
  for (std::int64_t i = 0; i < std::ssize(grid.tiles); ++i) {
    draw_tile(canvas, grid.tiles[i], layout.tile(i / grid.columns, i % grid.columns), layout);
  }
  if (has_legend) {
    canvas.frame(key, colors::alert, 3);
    canvas.text({key.right + 12, (key.top + key.bottom) / 2}, grid.frame_meaning);
  }
  return canvas;
}

}  // namespace polyad
