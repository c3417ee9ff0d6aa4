#include "vae/analogy/edit.hpp"

#include <algorithm>

#include "vae/analogy/least_squares.hpp"

namespace polyad {
namespace {

constexpr std::size_t most_pairs = 8;
// Pulls the colour map towards the identity, so that colours which the pairs lack stay as they are.
constexpr double colour_ridge = 1e-4;
// Any warp costs sharpness, so it is kept only if it leaves less than this fraction of the error.
constexpr double warp_margin = 0.8;

Picture recoloured(const Picture& picture, const std::vector<double>& map) {
  const std::int64_t channels = picture.channels;
  Picture result = picture.blank();
  for (std::int64_t start = 0; start < picture.size(); start += channels) {
    for (std::int64_t out = 0; out < channels; ++out) {
      const double* const row = &map[out * (channels + 1)];
      double value = row[channels];
      for (std::int64_t in = 0; in < channels; ++in) value += row[in] * picture.values[start + in];
      result.values[start + out] = static_cast<float>(value);
    }
  }
  return result;
}

// The edit with this warp, and with the colour map that least squares gives for it.
Edit with_best_colours(const Warp& warp, std::span<const PicturePair> pairs) {
  const std::int64_t channels = pairs[0].before->channels, terms = channels + 1;
  double total_weight = 0;
  for (const PicturePair& pair : pairs) total_weight += pair.weight;

  Edit edit{warp, std::vector<double>(channels * terms)};
  std::vector<double> normal(terms * terms), input(terms, 1);
  for (std::int64_t term = 0; term < terms; ++term) normal[term * terms + term] = colour_ridge;
  for (std::int64_t out = 0; out < channels; ++out)
    edit.colour_map[out * terms + out] = colour_ridge;
  std::vector<Picture> moved;
  for (const PicturePair& pair : pairs) {
    const Picture& picture = moved.emplace_back(warped(*pair.before, warp));
    const double weight =
        pair.weight / total_weight / static_cast<double>(picture.height * picture.width);
    for (std::int64_t start = 0; start < picture.size(); start += channels) {
      std::copy_n(&picture.values[start], channels, input.begin());
      for (std::int64_t term = 0; term < terms; ++term) {
        const double weighted = weight * input[term];
        for (std::int64_t other = term; other < terms; ++other) {
          normal[term * terms + other] += weighted * input[other];
        }
        for (std::int64_t out = 0; out < channels; ++out) {
          edit.colour_map[out * terms + term] += weighted * pair.after->values[start + out];
        }
      }
    }
  }
  for (std::int64_t out = 0; out < channels; ++out) {
    std::vector<double> matrix = normal;
    solve_positive_definite(matrix, std::span(edit.colour_map).subspan(out * terms, terms));
  }

  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const auto& [before, after, weight] = pairs[index];
    edit.change += weight / total_weight * mean_squared_difference(*before, *after);
    edit.error += weight / total_weight *
                  mean_squared_difference(recoloured(moved[index], edit.colour_map), *after);
  }
  return edit;
}

}  // namespace

Picture Edit::operator()(const Picture& picture) const {
  return recoloured(warped(picture, warp), colour_map);
}

Edit fit_colours(std::span<const PicturePair> pairs) { return with_best_colours({}, pairs); }

Edit fit_edit(std::span<const PicturePair> pairs) {
  pairs = pairs.first(std::min(pairs.size(), most_pairs));
  const Edit in_place = fit_colours(pairs);
  const Edit moving = with_best_colours(fit_warp(pairs), pairs);
  return moving.error < warp_margin * in_place.error ? moving : in_place;
}

}  // namespace polyad
