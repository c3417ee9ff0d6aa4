// Redrawing missing cells by analogy: a face in profile is to one with sunglasses, as the seen
// faces are to theirs.
//
// A missing cell's code can be right and its picture wrong, because the decoder never trained
// there. So the model draws pairs of pictures from seen cells that differ in one attribute, an
// Editor learns that change, and applies it to pictures of the missing cell's seen neighbour.
// Where the decoder's own pictures lack the change, it is then taught the edited ones.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Changes the decoder of a model that has its LatentFit, and returns the cells that it redrew.
/// If `run.stop` says so, it returns nothing and has changed nothing. Collective.
std::optional<std::vector<std::int64_t>> redraw_by_analogy(detail::VaeState& state,
                                                           const TrainingSet& set,
                                                           const VaeRun& run);

}  // namespace polyad
