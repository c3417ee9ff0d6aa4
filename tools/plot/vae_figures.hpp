// The pictures that show what a model has learned.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "plot/picture_grid.hpp"
#include "polyad/vae.hpp"

namespace polyad {

struct CombinationGridOptions {
  std::string title;
  std::int64_t samples = 4;  ///< For each combination.
  Combination only;          ///< Fixes some of the attributes. Empty: none.
  VaeSampling sampling = VaeSampling::fitted;
  std::uint64_t seed = 0;
};

/// Samples of every combination, labelled, with those unseen in training marked. Of a table too
/// large for one picture, the first rows and columns.
Canvas draw_combinations(const Vae& model, const CombinationGridOptions& options = {});

/// Each picture below its labels, and above what it was changed into.
Canvas draw_changes(const Vae& model, const ImageSet& before, std::span<const Combination> labels,
                    const ImageSet& after, const std::string& title);

/// The pictures in reading order, `across` to a row. 0 makes it about square.
Canvas draw_pictures(const ImageSet& images, const std::string& title, std::int64_t across = 0);

Canvas draw_losses(const Vae& model);

/// One panel for each attribute, with the points coloured by its values.
Canvas draw_map(const Vae& model, std::span<const Point> points,
                std::span<const Combination> labels);

PixelView view_of(const ImageSet& images, std::int64_t index);

}  // namespace polyad
