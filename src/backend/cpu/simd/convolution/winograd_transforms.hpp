// The matrices of winograd_schemes.hpp, applied to squares of vectors.
#pragma once

#include "backend/cpu/simd/convolution/winograd_schemes.hpp"
#include "backend/cpu/simd/vector.hpp"

namespace polyad::POLYAD_ISA {

template <const auto& M>
inline constexpr auto transpose_of = M.transposed();

/// Row `row` of M times the vectors term(0), term(1), ... Once the loops around it are unrolled,
/// the zeros and ones of M cost nothing.
template <const auto& M, class Term>
POLYAD_INLINE Vector<float> row_times(int row, const Term& term) {
  // Starting from a term with a factor of 1, where there is one, saves a multiplication.
  int start = -1;
  POLYAD_UNROLL for (int j = 0; j < M.columns; ++j) {
    if (M.at[row][j] == 1 || (start < 0 && M.at[row][j] != 0)) start = j;
  }
  Vector<float> sum = M.at[row][start] * term(start);
  POLYAD_UNROLL for (int j = 0; j < M.columns; ++j) {
    if (j != start && M.at[row][j] != 0) sum += M.at[row][j] * term(j);
  }
  return sum;
}

/// Computes M X M' for a square X of vectors, given by read(y, x), and calls write(y, x, value).
template <const auto& M, class Read, class Write>
POLYAD_INLINE void transform(const Read& read, const Write& write) {
  Vector<float> half[M.rows][M.columns];
  POLYAD_UNROLL for (int x = 0; x < M.columns; ++x) {
    Vector<float> column[M.columns];
    POLYAD_UNROLL for (int y = 0; y < M.columns; ++y) column[y] = read(y, x);
    POLYAD_UNROLL for (int y = 0; y < M.rows; ++y) half[y][x] =
        row_times<M>(y, [&](int j) { return column[j]; });
  }
  POLYAD_UNROLL for (int y = 0; y < M.rows; ++y) {
    POLYAD_UNROLL for (int x = 0; x < M.rows; ++x)
        write(y, x, row_times<M>(x, [&](int j) { return half[y][j]; }));
  }
}

/// Stores M X M' with one element at each point, in row-major order.
template <const auto& M, class Read>
POLYAD_INLINE void transform_to_points(const Read& read, float* target, Index point_step) {
  transform<M>(read, [&](int /*y*/, int /*x*/, Vector<float> value) {
    store(target, value);
    target += point_step;
  });
}

/// Computes M' X M for an X with one element at each point.
template <const auto& M, class Write>
POLYAD_INLINE void transform_from_points(const float* source, Index point_step,
                                         const Write& write) {
  transform<transpose_of<M>>(
      [&](int y, int x) { return load(source + (y * M.rows + x) * point_step); }, write);
}

}  // namespace polyad::POLYAD_ISA
