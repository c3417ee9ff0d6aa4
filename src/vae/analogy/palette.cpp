#include "vae/analogy/palette.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "vae/training/training_set.hpp"

namespace polyad {
namespace {

constexpr std::int64_t palette_size = 256, pictures_to_average = 32, most_palettes = 6;
// A map must leave less than this fraction of what it is to explain.
constexpr double most_remaining = 0.3;

// The pictures' colours from the darkest to the lightest, as one row. It says nothing of places.
Picture palette_of(const ImageSet& images) {
  const std::int64_t channels = images.channels();
  Picture palette(1, palette_size, channels);
  for (std::int64_t row = 0; row < images.count(); ++row) {
    const Picture picture(images, row);
    std::vector<std::pair<float, const float*>> pixels;
    for (std::int64_t start = 0; start < picture.size(); start += channels) {
      const float* const colour = &picture.values[start];
      pixels.emplace_back(std::accumulate(colour, colour + channels, 0.F), colour);
    }
    std::ranges::sort(pixels);
    for (std::int64_t place = 0; place < palette_size; ++place) {
      add_scaled(palette.pixel(0, place),
                 pixels[(2 * place + 1) * std::ssize(pixels) / (2 * palette_size)].second,
                 1 / static_cast<float>(images.count()), channels);
    }
  }
  return palette;
}

// The mean squared difference of a palette's colours from their mean.
double variance_of(const Picture& palette) {
  Picture mean = palette.blank();
  for (std::int64_t at = 0; at < palette.size(); ++at) {
    mean.values[at % palette.channels] += palette.values[at] / palette_size;
  }
  for (std::int64_t at = palette.channels; at < palette.size(); ++at) {
    mean.values[at] = mean.values[at - palette.channels];
  }
  return mean_squared_difference(palette, mean);
}

// The one map that best takes every palette before to every palette after. It must explain how they
// differ, and also the contrast within them. That fails if the two were sorted in different orders,
// as with a negative, where the object has changed places with its background.
std::optional<Edit> common_map(std::span<const Picture> before, std::span<const Picture> after) {
  std::vector<PicturePair> pairs;
  double contrast = 0;
  for (const Picture& to : after) {
    contrast += variance_of(to) / static_cast<double>(after.size());
    for (const Picture& from : before) pairs.push_back({&from, &to, 1});
  }
  Edit edit = fit_colours(pairs);
  edit.error += least_squared_error;
  if (edit.error >= most_remaining * std::min(edit.change, contrast)) return std::nullopt;
  return edit;
}

// A few seen combinations that have one value.
struct Group {
  std::vector<std::int64_t> combinations;
  std::vector<Picture> palettes;
};

// Whether the attribute `mode` is all that could explain how two groups' palettes differ. It is not
// if a group is one combination, or keeps to one value of another attribute that the other lacks.
bool has_no_rival(const CombinationTable& table, std::size_t mode, const Group& own,
                  const Group& other) {
  if (own.combinations.size() < 2) return false;
  for (std::size_t rival = 0; rival < table.modes(); ++rival) {
    const auto shares_value = [&](std::int64_t combination) {
      return table.value(combination, rival) == table.value(own.combinations[0], rival);
    };
    if (rival != mode && std::ranges::all_of(own.combinations, shares_value) &&
        std::ranges::none_of(other.combinations, shares_value))
      return false;
  }
  return true;
}

// Works out each group and each map when it is first needed.
class Recolourings {
 public:
  explicit Recolourings(const TrainingSet& set) : set_(set), rows_of_(set.rows_by_combination()) {}

  // The map must have a way back, since fading fits any change that leaves less of the object.
  const std::optional<Edit>& between(std::size_t mode, std::int64_t from, std::int64_t to) {
    const auto [entry, is_new] = edits_.try_emplace({mode, from, to});
    const Group& before = group(mode, from);
    const Group& after = group(mode, to);
    if (is_new && has_no_rival(set_.table, mode, before, after) &&
        has_no_rival(set_.table, mode, after, before) &&
        common_map(after.palettes, before.palettes)) {
      entry->second = common_map(before.palettes, after.palettes);
    }
    return entry->second;
  }

 private:
  const Group& group(std::size_t mode, std::int64_t value) {
    const auto [entry, is_new] = groups_.try_emplace({mode, value});
    Group& made = entry->second;
    if (!is_new) return made;
    for (const auto& [combination, rows] : rows_of_) {
      if (set_.table.value(combination, mode) == value) made.combinations.push_back(combination);
    }
    made.combinations = evenly_spaced(made.combinations, most_palettes);
    for (const std::int64_t combination : made.combinations) {
      made.palettes.push_back(
          palette_of(set_.pictures(evenly_spaced(rows_of_.at(combination), pictures_to_average))));
    }
    return made;
  }

  const TrainingSet& set_;
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of_;
  std::map<std::pair<std::size_t, std::int64_t>, Group> groups_;
  std::map<std::tuple<std::size_t, std::int64_t, std::int64_t>, std::optional<Edit>> edits_;
};

}  // namespace

std::vector<std::optional<Analogy>> find_recolourings(const TrainingSet& set,
                                                      const StatisticsTable& seen,
                                                      std::span<const std::int64_t> targets) {
  if (targets.empty()) return {};
  const CombinationTable& table = set.table;
  Recolourings recolourings(set);
  std::vector<std::optional<Analogy>> analogies;
  for (const std::int64_t target : targets) {
    std::optional<Analogy>& best = analogies.emplace_back();
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      for (std::int64_t value = 0; value < table.extents()[mode]; ++value) {
        const std::int64_t source = table.with_value(target, mode, value);
        if (!seen[source]) continue;
        const auto& edit = recolourings.between(mode, value, table.value(target, mode));
        if (edit && (!best || edit->error < best->misfit)) {
          best = Analogy{mode, (*edit)(seen[source]->mean), edit->error, source, *edit};
        }
      }
    }
  }
  return analogies;
}

}  // namespace polyad
