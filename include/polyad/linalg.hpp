// Linear algebra on one matrix. These are ops: they have gradients, and give results in the
// matrix's dtype. They run on the host, in f64, and refuse values that are not finite.
#pragma once

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// a [m, n] = u diag(values) v', with k = min(m, n). The largest element of each column of u is
/// positive.
struct SingularValueDecomposition {
  Tensor u;       ///< [m, k]
  Tensor values;  ///< [k], largest first.
  Tensor v;       ///< [n, k]
};
SingularValueDecomposition svd(const Tensor& a);

/// a [n, n] = vectors diag(values) vectors'. The largest element of each vector is positive.
struct EigenDecomposition {
  Tensor values;   ///< [n], largest first.
  Tensor vectors;  ///< [n, n], one in each column.
};
/// The matrix must be symmetric, up to rounding.
EigenDecomposition symmetric_eigen(const Tensor& a);

/// The lower triangular L with L L' = a. Throws unless a is symmetric and positive definite.
Tensor cholesky(const Tensor& a);

/// The Moore-Penrose inverse [n, m]. Singular values at the level of rounding count as 0.
Tensor pseudo_inverse(const Tensor& a);
/// The shortest x that minimises |a x - b|, for b [m] or [m, k]. It also solves a square system.
Tensor least_squares(const Tensor& a, const Tensor& b);

}  // namespace polyad
#pragma GCC visibility pop
