// Solving the normal equations of a regression with a few terms.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

namespace polyad {

/// Replaces `right` [size] by the x with matrix x = right, and destroys `matrix` [size, size].
/// Returns false unless that is positive definite. This is Gaussian elimination on the upper
/// triangle. Analogy solves a system for every pixel, and at that size LAPACK's calls cost more
/// than the arithmetic.
inline bool solve_positive_definite(std::span<double> matrix, std::span<double> right) {
  const std::size_t size = right.size();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    const double* const row = &matrix[pivot * size];
    if (!(row[pivot] > 0) || !std::isfinite(right[pivot])) return false;
    for (std::size_t below = pivot + 1; below < size; ++below) {
      const double factor = row[below] / row[pivot];
      for (std::size_t at = below; at < size; ++at) matrix[below * size + at] -= factor * row[at];
      right[below] -= factor * right[pivot];
    }
  }
  for (std::size_t row = size; row-- > 0;) {
    for (std::size_t at = row + 1; at < size; ++at)
      right[row] -= matrix[row * size + at] * right[at];
    right[row] /= matrix[row * size + row];
  }
  return true;
}

}  // namespace polyad
