// The pictures that show what a model has learned.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "plot/canvas.hpp"
#include "polyad/vae.hpp"

namespace polyad {

struct CombinationGridOptions {
  std::string title;
  std::int64_t samples = 4;  ///< For each combination.
  Combination only;          ///< Fixes some of the attributes. It may be empty.
  VaeSampling sampling = VaeSampling::fitted;
  std::uint64_t seed = 0;
};

/// A labelled grid of samples of every combination, in which those unseen in training are framed.
/// If there are too many for one picture, it shows the first rows and columns.
Canvas draw_combinations(const Vae& model, const CombinationGridOptions& options = {});

/// Each picture below its labels, and above what it was changed into.
Canvas draw_changes(const Vae& model, const ImageSet& before, std::span<const Combination> labels,
                    const ImageSet& after, const std::string& title);

/// The pictures in reading order, `across` to a row. 0 makes it about square.
Canvas draw_pictures(const ImageSet& images, const std::string& title, std::int64_t across = 0);

/// The loss and its two terms over the course of training.
Canvas draw_losses(const Vae& model);

/// A t-SNE map with one panel for each attribute, with the points coloured by its values.
Canvas draw_map(const Vae& model, std::span<const Point> points,
                std::span<const Combination> labels);

}  // namespace polyad
