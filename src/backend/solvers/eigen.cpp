// Eigenvectors of a symmetric matrix: reflections make it tridiagonal, and QR steps with
// Wilkinson's shift then make it diagonal.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/row_kernels.hpp"
#include "backend/solvers/solvers.hpp"
#include "core/pool.hpp"
#include "polyad/error.hpp"

namespace polyad {
namespace {

// Beside a largest entry of about 1, this is far below rounding, and its square is still in range.
constexpr double negligible = 1e-40;

// Rows are padded with zeros, and worked on in whole cache lines of this many values.
constexpr Index line = 8;

Index line_start(Index column) { return column / line * line; }

// Keeps basis' T basis equal to the matrix, while the tridiagonal T approaches the eigenvalues.
class EigenSolver {
 public:
  EigenSolver(std::span<const double> matrix, Index size)
      : size_(size),
        stride_(line_start(size + line - 1)),
        diagonal_(size),
        beside_(size),
        basis_(size * stride_) {
    PoolVector<double> work(size * stride_);
    for (Index row = 0; row < size; ++row) {
      for (Index c = 0; c <= row; ++c) {
        work[row * stride_ + c] = work[c * stride_ + row] = matrix[row * size + c];
      }
    }
    exponent_ = builtin::scale_to_one(work);
    make_tridiagonal(work.data());
    multiply_reflections(work.data());
  }

  Eigensystem solve() {
    Index steps_left = 30 * size_;
    for (Index last = size_ - 1; last > 0;) {
      Index first = last;
      while (first > 0 && !is_split(first - 1)) --first;
      if (first == last) {
        --last;
      } else if (steps_left-- > 0) {
        step(first, last);
      } else {
        throw Error("symmetric_eigen: the iteration did not converge");
      }
    }
    apply_rotations();
    Eigensystem result;
    result.vectors.reserve(size_ * size_);
    for (const Index i : builtin::falling_order(diagonal_)) {
      result.values.push_back(std::ldexp(diagonal_[i], exponent_));
      result.vectors.insert(result.vectors.end(), basis_row(i), basis_row(i) + size_);
    }
    return result;
  }

 private:
  struct Rotation {
    Index row;  // And the next one.
    double cosine, sine;
  };

  double* basis_row(Index row) { return basis_.data() + row * stride_; }

  // These two run from a line's start to the rows' end.
  double dot(Index start, const double* a, const double* b) const {
    return kernels_.dot(stride_ - start, a + start, b + start);
  }
  void add(Index start, double* sum, double factor, const double* term) const {
    kernels_.add_multiple(stride_ - start, sum + start, factor, term + start);
  }

  // Moves two entries of a row into T, and replaces it by the v for which I - v v' clears the rest.
  void make_reflection(Index row, double* v) {
    diagonal_[row] = v[row];
    std::fill_n(v, row + 1, 0.0);
    const double length = std::sqrt(dot(line_start(row), v, v));
    double factor = 0;
    if (length > negligible) {
      beside_[row] = -std::copysign(length, v[row + 1]);
      v[row + 1] -= beside_[row];
      factor = 1 / std::sqrt(length * std::abs(v[row + 1]));
    }
    for (Index c = row + 1; c < size_; ++c) v[c] *= factor;
  }

  // With w = B v - (v' B v / 2) v, a reflection turns the block B below it into B - v w' - w v'.
  // That update waits for the next reflection's pass over B, which reads only the upper half.
  void make_tridiagonal(double* work) {
    PoolVector<double> w(stride_), last_w(stride_);
    for (Index top = 0; top < size_; ++top) {
      double* const v = work + top * stride_;
      std::ranges::fill(w, 0.0);
      for (Index i = top; i < size_; ++i) {
        double* const row = work + i * stride_;
        const Index start = line_start(i);
        if (top > 0) {
          const double* const last_v = v - stride_;
          add(start, row, -last_v[i], last_w.data());
          add(start, row, -last_w[i], last_v);
        }
        if (i == top) {
          make_reflection(top, v);
        } else {
          w[i] += dot(start, row, v);
          add(start + line, w.data(), v[i], row);
        }
      }
      add(line_start(top), w.data(), -dot(line_start(top), v, w.data()) / 2, v);
      std::swap(w, last_w);
    }
  }

  // A few rows at a time, which stay in the nearest cache.
  void multiply_reflections(const double* work) {
    constexpr Index band = 4;
    for (Index top = 0; top < size_; top += band) {
      const Index bottom = std::min(size_, top + band);
      for (Index row = top; row < bottom; ++row) basis_row(row)[row] = 1;
      for (Index first = bottom - 1; first > 0; --first) {
        const double* const v = work + (first - 1) * stride_;
        const Index start = line_start(first);
        for (Index row = top; row < bottom; ++row) {
          add(start, basis_row(row), -dot(start, basis_row(row), v), v);
        }
      }
    }
  }

  // Many steps' rotations at once, on strips of the basis that stay in cache.
  void apply_rotations() {
    const Index strip = std::max(8 * line, line_start(60'000 / size_));
    for (Index left = 0; left < stride_; left += strip) {
      for (const auto& [row, cosine, sine] : rotations_) {
        kernels_.rotate(std::min(strip, stride_ - left), basis_row(row) + left,
                        basis_row(row + 1) + left, cosine, sine);
      }
    }
    rotations_.clear();
  }

  bool is_split(Index i) const {
    const double neighbours = std::abs(diagonal_[i]) + std::abs(diagonal_[i + 1]);
    return std::abs(beside_[i]) <= std::numeric_limits<double>::epsilon() * neighbours + negligible;
  }

  // One shifted rotation makes a bulge beside the band, and the others chase it out at the bottom.
  void step(Index first, Index last) {
    const double half_gap = (diagonal_[last - 1] - diagonal_[last]) / 2;
    const double coupling = beside_[last - 1] * beside_[last - 1];
    const double root = std::copysign(std::sqrt(half_gap * half_gap + coupling), half_gap);
    double pivot = diagonal_[first] - (diagonal_[last] - coupling / (half_gap + root));
    double bulge = beside_[first];
    for (Index i = first; i < last; ++i) {
      double length = std::sqrt(pivot * pivot + bulge * bulge);
      if (length < negligible) length = std::hypot(pivot, bulge);
      const double cosine = length > 0 ? pivot / length : 1;
      const double sine = length > 0 ? bulge / length : 0;
      if (i > first) beside_[i - 1] = length;
      const double change = sine * (diagonal_[i + 1] - diagonal_[i]) + 2 * cosine * beside_[i];
      diagonal_[i] += sine * change;
      diagonal_[i + 1] -= sine * change;
      pivot = beside_[i] = cosine * change - beside_[i];
      if (i + 1 < last) {
        bulge = sine * beside_[i + 1];
        beside_[i + 1] *= cosine;
      }
      rotations_.push_back({i, cosine, sine});
    }
    if (rotations_.size() > 4096) apply_rotations();
  }

  const RowKernels& kernels_ = row_kernels();
  Index size_;
  Index stride_;
  int exponent_ = 0;
  PoolVector<double> diagonal_;
  PoolVector<double> beside_;  // T[i, i + 1]
  PoolVector<double> basis_;
  PoolVector<Rotation> rotations_;  // Not yet applied to the basis.
};

}  // namespace

Eigensystem builtin::symmetric_eigen(std::span<const double> matrix, Index size) {
  return EigenSolver(matrix, size).solve();
}

}  // namespace polyad
