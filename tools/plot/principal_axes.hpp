// The directions in which a mixture spreads most, for drawing it.
#pragma once

#include "mixture/gaussians.hpp"

namespace polyad::mixture {

/// The leading eigenvectors of the mixture's own correlation matrix, so that units do not matter.
struct PrincipalAxes {
  Values origin;      ///< [columns]: the mixture's mean.
  Matrix directions;  ///< [count, columns]: coordinates are directions (x - origin).
  Values shares;      ///< [count]: how much of the spread lies along each.
};

/// Takes time and memory in proportion to the model's own size. `count` is at most the columns.
PrincipalAxes principal_axes(const Gaussians& model, Index count);

}  // namespace polyad::mixture
