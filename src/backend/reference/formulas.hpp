// Scalar formulas that several plain kernels share. They all compute in f64.
#pragma once

#include <algorithm>
#include <cmath>

namespace polyad::formulas {

/// A slope of 0 gives 0 even for an infinite x.
inline double leak(double x, double slope) { return slope != 0 ? slope * x : 0; }

inline double rectify(double x, double negative_slope) {
  return x <= 0 ? leak(x, negative_slope) : x;
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// log(1 + exp(x)), arranged so that the exponential cannot overflow.
inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

/// Unlike std::max and std::min, these pass a NaN on from either side.
inline double maximum(double a, double b) { return a >= b || std::isnan(a) ? a : b; }
inline double minimum(double a, double b) { return a <= b || std::isnan(a) ? a : b; }

}  // namespace polyad::formulas
