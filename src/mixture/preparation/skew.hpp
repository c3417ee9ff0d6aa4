// Choosing the transform of one column.
#pragma once

#include <span>

#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// The transform under which one or two Gaussians describe the sorted values best. It is inactive
/// unless it does clearly better than the values as they are.
ColumnTransform transform_for(std::span<const double> sorted);

}  // namespace polyad::mixture
