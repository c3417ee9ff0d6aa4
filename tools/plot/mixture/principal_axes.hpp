// The directions in which a mixture spreads most, for drawing it.
#pragma once

#include <cstdint>
#include <vector>

#include "plot/mixture/components.hpp"

namespace polyad::mixture {

/// The leading eigenvectors of the mixture's own correlation matrix, so that units do not matter.
/// A row's coordinate along an axis is the inner product of its direction with (row - origin).
struct PrincipalAxes {
  std::vector<double> origin;                   ///< [columns]: the mixture's mean.
  std::vector<std::vector<double>> directions;  ///< [count, columns]
  std::vector<double> fractions;  ///< [count]: how much of the spread lies along each axis.
};

/// Takes time and memory in proportion to the model's own size. `count` is at most the columns.
PrincipalAxes principal_axes(const MixtureComponents& model, std::int64_t count);

}  // namespace polyad::mixture
