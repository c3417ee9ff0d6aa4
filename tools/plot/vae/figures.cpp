#include "plot/vae/figures.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "plot/chart.hpp"
#include "plot/picture_grid.hpp"

namespace polyad {
namespace {

constexpr std::size_t most_grid_rows = 40, most_grid_columns = 12;

// A row or a column of the grid, and the values that it stands for.
struct Heading {
  Combination pattern;
  std::string label;
};

// A number such as "-1" says nothing by itself, so it gets the attribute's name in front.
std::string value_label(const Attribute& attribute, std::int32_t value) {
  const std::string& name = attribute.values[value];
  const bool is_number = name.find_first_not_of("-.0123456789") == std::string::npos;
  return is_number ? attribute.name + " " + name : name;
}

// Every way to give values to the chosen attributes, with the last varying fastest.
std::vector<Heading> headings(const std::vector<Attribute>& attributes,
                              std::span<const std::size_t> chosen, std::size_t most) {
  std::vector<Heading> all{{Combination(attributes.size(), any_value), ""}};
  for (const std::size_t index : chosen) {
    const Attribute& attribute = attributes[index];
    std::vector<Heading> longer;
    for (const Heading& start : all) {
      for (std::int32_t value = 0; value < std::ssize(attribute.values); ++value) {
        if (longer.size() == most) break;
        Heading& next = longer.emplace_back(start);
        next.pattern[index] = value;
        next.label += (start.label.empty() ? "" : ", ") + value_label(attribute, value);
      }
    }
    all = std::move(longer);
  }
  return all;
}

// If all the attribute's values name colours, each is drawn in its own, so that "orange" is not
// blue. White would not show on the paper.
Color color_of(const Attribute& attribute, std::size_t value) {
  const bool named = std::ranges::all_of(attribute.values, [](const std::string& name) {
    return name != "white" && named_color(name).has_value();
  });
  return named ? named_color(attribute.values[value]).value()
               : series_color(static_cast<std::int64_t>(value));
}

std::int64_t square_side(std::int64_t count) {
  return std::max<std::int64_t>(1, std::lround(std::ceil(std::sqrt(static_cast<double>(count)))));
}

Caption value_names(const Vae& model, const Combination& values) {
  Caption names;
  for (std::size_t index = 0; index < values.size(); ++index) {
    names.push_back(value_label(model.attributes()[index], values[index]));
  }
  return names;
}

PixelView view_of(const ImageSet& images, std::int64_t index) {
  return {images.picture(index), images.height(), images.width(), images.channels()};
}

}  // namespace

Canvas draw_combinations(const Vae& model, const CombinationGridOptions& options) {
  const std::vector<Attribute>& attributes = model.attributes();
  const Combination only = options.only.empty() ? model.combination("") : options.only;
  // The first open attribute runs down the grid. The others run across, as far as there is room.
  std::vector<std::size_t> down, across;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    if (only.at(index) != any_value) continue;
    std::size_t columns = attributes[index].values.size();
    for (const std::size_t other : across) columns *= attributes[other].values.size();
    (down.empty() || columns > most_grid_columns ? down : across).push_back(index);
  }
  const std::vector<Heading> rows = headings(attributes, down, most_grid_rows);
  const std::vector<Heading> columns = headings(attributes, across, most_grid_columns);

  PictureGrid grid;
  grid.title = options.title;
  grid.columns = std::ssize(columns);
  if (options.samples > 8) grid.pictures_across = square_side(options.samples);
  std::deque<ImageSet> drawn;  // The grid only borrows their pixels.
  Rng rng = vae_sampling_rng(options.seed);
  for (const Heading& row : rows) {
    if (!down.empty()) grid.row_labels.push_back(row.label);
    for (const Heading& column : columns) {
      Combination values = only;
      for (const std::size_t index : down) values[index] = row.pattern[index];
      for (const std::size_t index : across) values[index] = column.pattern[index];
      drawn.push_back(model.sample(values, options.samples, rng, options.sampling));
      GridTile& tile = grid.tiles.emplace_back();
      for (std::int64_t index = 0; index < options.samples; ++index) {
        tile.pictures.push_back(view_of(drawn.back(), index));
      }
      tile.framed = model.training_pictures(values) == 0;
      if (tile.framed) grid.frame_meaning = "never seen in training";
    }
  }
  for (const Heading& column : columns) {
    if (!across.empty()) grid.column_labels.push_back(column.label);
  }
  return draw(grid);
}

Canvas draw_changes(const Vae& model, const ImageSet& before, std::span<const Combination> labels,
                    const ImageSet& after, const std::string& title) {
  const std::int64_t across = std::max<std::int64_t>(12, 2 * square_side(after.count()));
  PictureGrid grid;
  grid.title = title;
  for (std::int64_t first = 0; first < after.count(); first += across) {
    for (const ImageSet* images : {&before, &after}) {
      grid.row_labels.emplace_back(images == &before ? "given" : "changed");
      GridTile& strip = grid.tiles.emplace_back();
      for (std::int64_t index = first; index < std::min(first + across, after.count()); ++index) {
        strip.pictures.push_back(view_of(*images, index));
        if (images == &before) strip.captions.push_back(value_names(model, labels[index]));
      }
    }
  }
  return draw(grid);
}

Canvas draw_pictures(const ImageSet& images, const std::string& title, std::int64_t across) {
  PictureGrid grid;
  grid.title = title;
  grid.pictures_across = across > 0 ? across : square_side(images.count());
  GridTile& tile = grid.tiles.emplace_back();
  for (std::int64_t index = 0; index < images.count(); ++index) {
    tile.pictures.push_back(view_of(images, index));
  }
  return draw(grid);
}

Canvas draw_losses(const Vae& model) {
  const auto panel = [&](const char* title, double VaeLoss::*part) {
    Chart chart;
    chart.title = title;
    chart.x.label = "epoch";
    chart.y.label = "nats per picture";
    chart.width = 520;
    chart.height = 400;
    Series& curve = chart.series.emplace_back();
    curve.mark = Mark::line;
    // The first steps would flatten the rest of the curve.
    const std::span<const VaeLoss> losses = model.losses();
    for (const VaeLoss& loss : losses.subspan(losses.size() / 25)) {
      curve.points.push_back({loss.epoch, loss.*part});
    }
    return draw(chart);
  };
  const std::vector panels{panel("Loss", &VaeLoss::total),
                           panel("Reconstruction", &VaeLoss::reconstruction),
                           panel("KL divergence", &VaeLoss::divergence)};
  return arrange(panels, std::ssize(panels));
}

Canvas draw_map(const Vae& model, std::span<const Point> points,
                std::span<const Combination> labels) {
  std::vector<Canvas> panels;
  for (const Attribute& attribute : model.attributes()) {
    Chart chart;
    chart.title = "t-SNE of the codes (of pictures and labels), by " + attribute.name;
    for (const std::string& value : attribute.values) {
      chart.series.push_back({Mark::dots,
                              {},
                              color_of(attribute, chart.series.size()),
                              attribute.values.size() <= 20 ? value : ""});
    }
    for (std::size_t index = 0; index < points.size(); ++index) {
      chart.series[labels[index][panels.size()]].points.push_back(points[index]);
    }
    panels.push_back(draw(chart));
  }
  return arrange(panels, std::min<std::int64_t>(2, std::ssize(panels)));
}

}  // namespace polyad
