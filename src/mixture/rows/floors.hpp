// How narrow a component may become. If many rows hold one value, the likelihood grows without
// bound as a variance shrinks onto it, and the likeliest mixture then groups the rows by that value
// alone.
#pragma once

#include "mixture/gaussians.hpp"
#include "mixture/rows/rows.hpp"
#include "mixture/rows/survey.hpp"

namespace polyad::mixture {

/// The fraction of a column's variance that serves as its floor, unless there is reason for
/// another.
inline constexpr double usual_floor = 1e-6;

/// Floors at a fixed fraction of each column's variance.
Limits fixed_limits(const Survey& survey, double fraction);
/// Floors from how each column of the sample is rounded, and from its repeated values.
Limits automatic_limits(const Survey& survey, const Rows& sample);

}  // namespace polyad::mixture
