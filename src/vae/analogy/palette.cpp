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
// The map must leave less than this fraction of the difference between two values' palettes.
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

// The one map that best takes every palette before to every palette after, if it does that well.
std::optional<Edit> common_map(std::span<const Picture> before, std::span<const Picture> after) {
  std::vector<PicturePair> pairs;
  for (const Picture& from : before) {
    for (const Picture& to : after) pairs.push_back({&from, &to, 1});
  }
  Edit edit = fit_colours(pairs);
  edit.error += least_squared_error;
  return edit.error < most_remaining * edit.change ? std::optional(edit) : std::nullopt;
}

// Works out each palette and each map when it is first needed.
class Recolourings {
 public:
  explicit Recolourings(const TrainingSet& set) : set_(set), rows_of_(set.rows_by_combination()) {}

  // A single palette could not show whether it belongs to the value or to the object. And the map
  // must have a way back, since fading fits any change that leaves less of the object.
  const std::optional<Edit>& between(std::size_t mode, std::int64_t from, std::int64_t to) {
    const auto [entry, is_new] = edits_.try_emplace({mode, from, to});
    const std::vector<Picture>&before = palettes(mode, from), &after = palettes(mode, to);
    if (is_new && before.size() > 1 && after.size() > 1 && common_map(after, before)) {
      entry->second = common_map(before, after);
    }
    return entry->second;
  }

 private:
  // Those of a few seen combinations with this value.
  const std::vector<Picture>& palettes(std::size_t mode, std::int64_t value) {
    const auto [entry, is_new] = palettes_.try_emplace({mode, value});
    if (!is_new) return entry->second;
    std::vector<std::int64_t> combinations;
    for (const auto& [combination, rows] : rows_of_) {
      if (set_.table.value(combination, mode) == value) combinations.push_back(combination);
    }
    for (const std::int64_t combination : evenly_spaced(combinations, most_palettes)) {
      entry->second.push_back(
          palette_of(set_.pictures(evenly_spaced(rows_of_.at(combination), pictures_to_average))));
    }
    return entry->second;
  }

  const TrainingSet& set_;
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of_;
  std::map<std::pair<std::size_t, std::int64_t>, std::vector<Picture>> palettes_;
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
