// Shrinking each component's covariance towards the shape that the components have in common.
//
// Each gets a few more rows of that shape: n + 2 for a full covariance in n columns, which is the
// weakest proper prior, and 3 for a diagonal. The shape is first scaled to the component's own
// size, so a tight cluster stays tight beside a wide one. A model that pools its sizes leaves that
// out, and adds a twentieth of the average component's rows.
#pragma once

#include "mixture/gaussians.hpp"

namespace polyad::mixture {

/// The weights must still be the components' counts.
void shrink_covariances(Gaussians& model, const Limits& limits);

}  // namespace polyad::mixture
