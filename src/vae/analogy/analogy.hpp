// Redrawing missing combinations by analogy. Suppose that no face in profile was seen with
// sunglasses. It should differ from a bare profile as the other faces with sunglasses differ from
// their bare ones.
//
// A missing combination's code can be right and its picture wrong, because the decoder never
// trained there. So the model draws pairs of pictures from seen combinations that differ in one
// attribute. An Editor learns that change, and applies it to pictures of the missing combination's
// seen neighbour. Where the decoder's own pictures lack the change, it is taught the edited ones.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "polyad/progress.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Changes the decoder of a model that has its LatentFit, and returns the combinations that it
/// redrew. If `stop` returns true on the way, it returns nothing and has changed nothing.
std::optional<std::vector<std::int64_t>> redraw_by_analogy(detail::VaeState& state,
                                                           const TrainingSet& set,
                                                           const ProgressCallback& progress,
                                                           const std::function<bool()>& stop);

}  // namespace polyad
