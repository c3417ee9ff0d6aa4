// What stands behind linalg.hpp: LAPACK, or with BLAS=none the routines in this folder.
#pragma once

#include "backend/linalg.hpp"

namespace polyad {

/// They trust their matrices to be finite and not empty. Of a symmetric or triangular one they
/// read the lower triangle, and may leave anything above it.
struct Solvers {
  double (*inner_product)(std::span<const double> a, std::span<const double> b);
  void (*add_multiple)(std::span<double> sum, double factor, std::span<const double> term);
  bool (*cholesky)(std::span<double> matrix, Index size);
  void (*invert_lower)(std::span<double> matrix, Index size);
  Eigensystem (*symmetric_eigen)(std::span<const double> matrix, Index size);
  Svd (*thin_svd)(std::span<const double> matrix, Index rows, Index columns);
};

/// Defined in cpu/lapack.cpp or cpu/no_blas.cpp, whichever the build has.
const Solvers& chosen_solvers();

namespace builtin {

double inner_product(std::span<const double> a, std::span<const double> b);
void add_multiple(std::span<double> sum, double factor, std::span<const double> term);
bool cholesky(std::span<double> matrix, Index size);
void invert_lower(std::span<double> matrix, Index size);
Eigensystem symmetric_eigen(std::span<const double> matrix, Index size);
Svd thin_svd(std::span<const double> matrix, Index rows, Index columns);

inline constexpr Solvers solvers{inner_product, add_multiple,    cholesky,
                                 invert_lower,  symmetric_eigen, thin_svd};

/// Divides the values by a power of two that brings the largest near 1, so that their squares stay
/// in range. Returns its exponent.
int scale_to_one(std::span<double> values);

/// The positions of the values, from the largest to the smallest.
std::vector<Index> descending_order(std::span<const double> values);

}  // namespace builtin
}  // namespace polyad
