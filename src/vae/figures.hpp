// The pictures that show what a model has learned.
#pragma once

#include <cstdint>
#include <string>

#include "io/canvas.hpp"
#include "polyad/vae.hpp"

namespace polyad {

struct CombinationGridOptions {
  std::string title;
  std::int64_t samples = 4;  ///< For each combination.
  Combination only;          ///< Fixes some of the attributes. Empty: none.
  VaeSampling sampling = VaeSampling::fitted;
  std::uint64_t seed = 0;
};

/// Samples of every combination, labelled, with those unseen in training marked.
Canvas draw_combinations(const Vae& model, const CombinationGridOptions& options = {});

Canvas draw_losses(const Vae& model);

}  // namespace polyad
