// Small, dense, row-major f64 linear algebra on the host, by LAPACK if the build has it.
// It is thread-safe.
// Factorisations throw Error if given values that are not finite.
#pragma once

#include <span>
#include <vector>

#include "backend/descriptors.hpp"

namespace polyad {

double inner_product(std::span<const double> a, std::span<const double> b);
/// sum += factor * term
void add_multiple(std::span<double> sum, double factor, std::span<const double> term);

/// Replaces a symmetric [size, size] matrix by the lower triangular L with L L' = matrix, and zeros
/// above. Returns false, leaving rubbish, if the matrix is not finite and positive definite.
bool cholesky(std::span<double> matrix, Index size);

/// Inverts a nonsingular lower triangular [size, size] matrix in place.
void invert_lower(std::span<double> matrix, Index size);

struct Eigensystem {
  std::vector<double> values;   ///< [size], largest first.
  std::vector<double> vectors;  ///< [size, size]. Row i is the unit eigenvector of values[i].
};
Eigensystem symmetric_eigen(std::span<const double> matrix, Index size);

/// matrix [rows, columns] = left diag(values) right, with n = min(rows, columns) singular values.
struct Svd {
  std::vector<double> left;    ///< [rows, n]
  std::vector<double> values;  ///< [n], largest first.
  std::vector<double> right;   ///< [n, columns]
};
Svd thin_svd(std::span<const double> matrix, Index rows, Index columns);

}  // namespace polyad
