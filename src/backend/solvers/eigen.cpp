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

// Keeps basis' T basis equal to the matrix, while the tridiagonal T approaches the eigenvalues.
class EigenSolver {
 public:
  EigenSolver(std::span<const double> matrix, Index size)
      : size_(size),
        stride_((size + 7) / 8 * 8),  // Every row then starts a cache line.
        diagonal_(size),
        beside_(size),
        basis_(size * stride_) {
    PoolVector<double> work(size * size);
    for (Index row = 0; row < size; ++row) {
      for (Index c = 0; c <= row; ++c) {
        work[row * size + c] = work[c * size + row] = matrix[row * size + c];
      }
    }
    exponent_ = builtin::scale_to_one(work);
    for (Index row = 0; row < size; ++row) reflect(work, row);
    multiply_reflections(work);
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
    Eigensystem result;
    result.vectors.reserve(size_ * size_);
    for (const Index i : builtin::falling_order(diagonal_)) {
      result.values.push_back(std::ldexp(diagonal_[i], exponent_));
      result.vectors.insert(result.vectors.end(), basis_row(i), basis_row(i) + size_);
    }
    return result;
  }

 private:
  double* basis_row(Index row) { return basis_.data() + row * stride_; }

  // Finds the reflection I - v v' that clears the row beyond its first two entries, applies it to
  // both sides of the block below, and leaves v where the row was.
  void reflect(std::span<double> work, Index row) {
    const Index count = size_ - row - 1;
    diagonal_[row] = work[row * (size_ + 1)];
    double* const v = work.data() + row * (size_ + 1) + 1;
    const double length = std::sqrt(kernels_.dot(count, v, v));
    if (length < negligible) {
      std::fill_n(v, count, 0.0);
      return;
    }
    beside_[row] = -std::copysign(length, v[0]);
    v[0] -= beside_[row];
    const double factor = 1 / std::sqrt(length * std::abs(v[0]));
    for (Index i = 0; i < count; ++i) v[i] *= factor;

    // With w = B v - (v' B v / 2) v, the block B becomes B - v w' - w v'.
    double* const block = v + size_;
    PoolVector<double> w(count);
    for (Index i = 0; i < count; ++i) w[i] = kernels_.dot(count, block + i * size_, v);
    kernels_.add_multiple(count, w.data(), -kernels_.dot(count, v, w.data()) / 2, v);
    for (Index i = 0; i < count; ++i) {
      kernels_.add_multiple(count, block + i * size_, -v[i], w.data());
      kernels_.add_multiple(count, block + i * size_, -w[i], v);
    }
  }

  // Row by row, so that the one being worked on stays in the nearest cache.
  void multiply_reflections(std::span<const double> work) {
    for (Index row = 0; row < size_; ++row) {
      basis_row(row)[row] = 1;
      for (Index first = row; first > 0; --first) {
        const double* const v = work.data() + (first - 1) * size_ + first;
        double* const target = basis_row(row) + first;
        const Index count = size_ - first;
        kernels_.add_multiple(count, target, -kernels_.dot(count, target, v), v);
      }
    }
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
      kernels_.rotate(stride_, basis_row(i), basis_row(i + 1), cosine, sine);
    }
  }

  const RowKernels& kernels_ = row_kernels();
  Index size_;
  Index stride_;
  int exponent_ = 0;
  PoolVector<double> diagonal_;
  PoolVector<double> beside_;  // T[i, i + 1]
  PoolVector<double> basis_;
};

}  // namespace

Eigensystem builtin::symmetric_eigen(std::span<const double> matrix, Index size) {
  return EigenSolver(matrix, size).solve();
}

}  // namespace polyad
