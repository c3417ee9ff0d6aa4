// Winograd's minimal filtering (Lavin and Gray 2016), and where its matrices come from.
//
// The product of polynomials a (with m coefficients) and g (with r) has n = m + r - 1, so it is
// fixed by its values at n points, and each of those takes one multiplication:
//
//   a * g = C ((A a) . (G g))
//
// A row of A or G holds the powers of one point. The point at infinity picks the leading
// coefficient. Column j of C is Lagrange's polynomial for point j, the product of (x - p) over the
// other finite points p, with its constant divisor moved into G. Correlation is the transpose of
// that product, so with B = C', m outputs of an r-tap filter over n inputs d are
//
//   y = A' ((G g) . (B d))
//
// Along two axes, each matrix acts on both sides. With V = B d B', U = G g G' and Z = A y A', the
// sum over points and channels of V U Z is the same number as that of image * weight * output over
// all terms of the convolution. Its three derivatives are the three passes:
//
//   output = A' (V U) A       image += B' (Z U') B       weight = G' (V' Z) G
#pragma once

#include "backend/descriptors.hpp"

namespace polyad::POLYAD_ISA::winograd {

template <int Rows, int Columns>
struct Matrix {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  float at[Rows][Columns];

  constexpr Matrix<Columns, Rows> transposed() const {
    Matrix<Columns, Rows> result{};
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Columns; ++j) result.at[j][i] = at[i][j];
    }
    return result;
  }
};

/// A 4x4 kernel with stride 2 is four 2x2 kernels with stride 1, one for each phase (even or odd
/// rows and columns) of the image. F(4, 2) does each in 25 multiplications per 16 outputs, not 64.
/// The points are 0, 1, -1, 2 and infinity.
struct Stride2Scheme {
  static constexpr int stride = 2;
  static constexpr Matrix<5, 5> b{{{2, -1, -2, 1, 0},
                                   {0, -2, -1, 1, 0},
                                   {0, 2, -3, 1, 0},
                                   {0, -1, 0, 1, 0},
                                   {0, 2, -1, -2, 1}}};
  static constexpr Matrix<5, 4> a{
      {{1, 0, 0, 0}, {1, 1, 1, 1}, {1, -1, 1, -1}, {1, 2, 4, 8}, {0, 0, 0, 1}}};
  static constexpr Matrix<5, 2> g{
      {{0.5F, 0}, {-0.5F, -0.5F}, {-1 / 6.F, 1 / 6.F}, {1 / 6.F, 1 / 3.F}, {0, 1}}};
};

/// A 3x3 kernel with stride 1. F(4, 3) takes 36 multiplications per 16 outputs, not 144.
/// The points are 0, 1, -1, 2, -2 and infinity.
struct Stride1Scheme {
  static constexpr int stride = 1;
  static constexpr Matrix<6, 6> b{{{4, 0, -5, 0, 1, 0},
                                   {0, -4, -4, 1, 1, 0},
                                   {0, 4, -4, -1, 1, 0},
                                   {0, -2, -1, 2, 1, 0},
                                   {0, 2, -1, -2, 1, 0},
                                   {0, 4, 0, -5, 0, 1}}};
  static constexpr Matrix<6, 4> a{
      {{1, 0, 0, 0}, {1, 1, 1, 1}, {1, -1, 1, -1}, {1, 2, 4, 8}, {1, -2, 4, -8}, {0, 0, 0, 1}}};
  static constexpr Matrix<6, 3> g{{{0.25F, 0, 0},
                                   {-1 / 6.F, -1 / 6.F, -1 / 6.F},
                                   {-1 / 6.F, 1 / 6.F, -1 / 6.F},
                                   {1 / 24.F, 1 / 12.F, 1 / 6.F},
                                   {1 / 24.F, -1 / 12.F, 1 / 6.F},
                                   {0, 0, 1}}};
};

/// Whether the scheme computes this window with fewer multiplications than the plain method.
template <class Scheme>
[[gnu::always_inline]] constexpr bool saves_work(const Window& w) {
  constexpr Index taps = Scheme::g.columns, outputs = Scheme::a.columns, side = Scheme::b.rows;
  const Index down = (w.y.output + outputs - 1) / outputs;
  const Index across = (w.x.output + outputs - 1) / outputs;
  return w.dtype == DType::f32 && w.y.stride == Scheme::stride && w.x.stride == Scheme::stride &&
         w.y.kernel == taps * Scheme::stride && w.x.kernel == taps * Scheme::stride &&
         down * across * side * side < w.y.output * w.x.output * taps * taps;
}

}  // namespace polyad::POLYAD_ISA::winograd
