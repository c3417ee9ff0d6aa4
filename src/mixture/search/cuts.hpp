// Ways to cut one component's rows in two.
#pragma once

#include "mixture/em.hpp"

namespace polyad::mixture {

/// Each labels the rows 0 or 1. `single` is the one Gaussian that fits them. The cuts go across the
/// rows' longest direction, across their least Gaussian one, and between the core and the tail.
std::vector<RowLabels> cuts(const Rows& rows, const Gaussians& single, Rng& rng);

}  // namespace polyad::mixture
