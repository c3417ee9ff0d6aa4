// How narrow a component may become. If many rows hold one value, the likelihood grows without
// bound as a variance shrinks onto it, and the likeliest mixture then groups the rows by that value
// alone.
//
// So a repeated value stands for an interval, and no component on it may be narrower than that:
//
// - In a rounded column, the deviation is at least half a step. Two Gaussians that are two
//   deviations apart have a single peak, so neighbouring values never make clusters of their own.
// - A value that stands out, such as a sensor's limit or the zero of a sparse column, counts as if
//   its rows were spread as thinly as those next to it.
#pragma once

#include "mixture/gaussians.hpp"
#include "mixture/preparation/survey.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// The fraction of a column's variance that serves as its floor, unless there is reason for
/// another.
inline constexpr double usual_floor = 1e-6;

/// Floors at a fixed fraction of each column's variance.
Limits fixed_limits(const Survey& survey, double fraction);
/// Floors from the sample's repeated values. `row_weight` is as in Limits.
Limits automatic_limits(const Survey& survey, const Rows& sample, double row_weight);

}  // namespace polyad::mixture
