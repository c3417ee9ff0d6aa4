// Components with heavy tails: Student's t with v degrees of freedom (Peel and McLachlan 2000).
//
// In n dimensions its log density falls by (v + n) log(1 + d / v) / 2 at the squared distance d,
// where a Gaussian's falls by d / 2. In the M step, a row counts with the precision
// (v + n) / (v + d), so far rows hardly move a component. Dividing the sums by the total of those
// precisions, and not by the count, reaches the same maximum sooner (Kent, Tyler and Vardi 1994).
#pragma once

#include "mixture/em.hpp"

namespace polyad::mixture {

/// How far the log density at the centre of Student's t exceeds that of a Gaussian.
double student_constant(double degrees, Index dimensions);

/// The heaviest tails from `wanted` on that are safe for the model on so many rows. With heavier
/// ones, a component in many columns gains without end by fitting a few of its rows exactly, and
/// leaving the others to its tails (Kent and Tyler 1991).
double safe_degrees(double wanted, const Gaussians& model, double rows);

/// Gives the model the degrees of freedom that suit the rows best, which may be infinite, and
/// scales its covariances to go with them. Returns false if it has those already.
bool choose_tails(const Problem& problem, Gaussians& model);

}  // namespace polyad::mixture
