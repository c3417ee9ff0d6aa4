// How far to trust the pictures of each missing combination.
#pragma once

#include <span>

#include "vae/rehearsal/rehearsal.hpp"

namespace polyad {

/// Returns f64 [combinations], as in CombinationReport. `model` must be in its final state, since
/// its own pictures are examined.
Tensor estimate_trust(const Vae& model, const StatisticsTable& seen, std::span<const Redrawn> plan);

}  // namespace polyad
