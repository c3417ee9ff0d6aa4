// The Cholesky factorisation, and the inverse of its factor.
//
// In both, row i needs a sum over all earlier rows k. They go down the matrix in bands of rows, so
// that one matrix product gives the terms of all earlier bands, and only the band's own terms are
// added row by row.
#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "backend/row_kernels.hpp"
#include "backend/solvers/solvers.hpp"
#include "core/pool.hpp"
#include "polyad/error.hpp"

namespace polyad {
namespace {

constexpr Index band = 12;

void scale(Index count, double* row, double factor) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) row[i] *= factor;
}

// The terms that the rows above `top` give to a band of Cholesky's rows:
// sums [rows, size - top] = U[:top, top:top + rows]' U[:top, top:]
void sum_earlier_bands(const double* u, Index size, Index top, Index rows, double* sums) {
  host_backend().gemm({.dtype = DType::f64,
                       .rows = rows,
                       .columns = size - top,
                       .depth = top,
                       .a = {.data = u + top, .stride = size, .transposed = true},
                       .b = {u + top, size},
                       .c = sums,
                       .c_stride = size - top});
}

}  // namespace

// Finds U = L' row by row, in the upper triangle of matrix [size, size]:
//
//   r = A[i, i:] - the sum over k < i of U[k, i] U[k, i:]          U[i, i:] = r / sqrt(r[0])
//
// The rows of U are contiguous in memory, while the columns of L are not.
bool builtin::cholesky(std::span<double> matrix, Index size) {
  const RowKernels& kernels = row_kernels();
  const auto at = [&](Index row, Index column) { return matrix.data() + row * size + column; };
  const Buffer buffer(sizeof(double) * band * size);
  double* const sums = buffer.as<double>();
  for (Index top = 0; top < size; top += band) {
    const Index bottom = std::min(size, top + band);
    if (top > 0) sum_earlier_bands(matrix.data(), size, top, bottom - top, sums);
    for (Index i = top; i < bottom; ++i) {
      double* const r = at(i, i);
      const Index count = size - i;
      for (Index c = 1; c < count; ++c) r[c] = r[c * size];  // A, from the lower triangle.
      if (top > 0) kernels.add_multiple(count, r, -1, sums + (i - top) * (size - top + 1));
      for (Index k = top; k < i; ++k) kernels.add_multiple(count, r, -*at(k, i), at(k, i));
      if (!(r[0] > 0)) return false;
      const double root = std::sqrt(r[0]);
      scale(count, r, 1 / root);
      r[0] = root;
      for (Index c = 1; c < count; ++c) r[c * size] = r[c];  // L, into the lower triangle.
    }
  }
  return true;
}

// Replaces L [size, size] by its inverse X, row by row:
//
//   X[i, i] = 1 / L[i, i]          X[i, :i] = -X[i, i] (the sum over k < i of L[i, k] X[k, :i])
void builtin::invert_lower(std::span<double> matrix, Index size) {
  constexpr Index strip = 64;
  const RowKernels& kernels = row_kernels();
  const auto at = [&](Index row, Index column) { return matrix.data() + row * size + column; };
  const Buffer buffer(sizeof(double) * band * size);
  double* const sums = buffer.as<double>();
  for (Index top = 0; top < size; top += band) {
    const Index bottom = std::min(size, top + band);
    // Strips of columns skip most of the zeros above the diagonal.
    for (Index left = 0; left < top; left += strip) {
      host_backend().gemm({DType::f64,
                           bottom - top,
                           std::min(strip, top - left),
                           top - left,
                           {at(top, left), size},
                           {at(left, left), size},
                           sums + left,
                           size});
    }
    for (Index i = top; i < bottom; ++i) {
      double* const sum = sums + (i - top) * size;
      double* const row = at(i, 0);
      std::fill(sum + top, sum + i, 0.0);
      for (Index k = top; k < i; ++k) kernels.add_multiple(k + 1, sum, row[k], at(k, 0));
      if (row[i] == 0) throw Error("invert_lower: the matrix is singular");
      row[i] = 1 / row[i];
      scale(i, sum, -row[i]);
      std::copy_n(sum, i, row);
      std::fill(row + i + 1, row + size, 0.0);
    }
  }
}

}  // namespace polyad
