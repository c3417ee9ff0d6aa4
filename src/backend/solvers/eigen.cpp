// Eigenvectors of a symmetric matrix by the symmetric QR algorithm. Householder reflections make
// the matrix tridiagonal, and then QR steps make it diagonal.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/row_kernels.hpp"
#include "backend/solvers/solvers.hpp"
#include "core/pool.hpp"
#include "polyad/error.hpp"

namespace polyad {
namespace {

// The matrix is scaled so that its largest entry is about 1. An entry this small is then far below
// rounding, and yet its square does not underflow.
constexpr double negligible = 1e-40;

// Rows are padded with zeros, and worked on in whole cache lines of this many values.
constexpr Index cache_line = 8;

Index line_start(Index column) { return column / cache_line * cache_line; }

// Holds the matrix as basis' T basis, where `basis` is orthogonal and T is tridiagonal. Once T is
// diagonal it holds the eigenvalues, and the rows of `basis` are the eigenvectors.
class EigenSolver {
 public:
  explicit EigenSolver(Index size)
      : size_(size),
        stride_(line_start(size + cache_line - 1)),
        diagonal_(size),
        off_diagonal_(size),
        basis_(size * stride_) {}

  // matrix [size, size], of which the lower triangle is read.
  void tridiagonalize(std::span<const double> matrix) {
    PoolVector<double> work(size_ * stride_);
    for (Index row = 0; row < size_; ++row) {
      for (Index c = 0; c <= row; ++c) {
        work[row * stride_ + c] = work[c * stride_ + row] = matrix[row * size_ + c];
      }
    }
    exponent_ = builtin::scale_to_one(work);
    apply_reflections(work.data());
    form_basis(work.data());
  }

  // Repeats QR steps on the lowest block of T that has no zero beside its diagonal. They drive the
  // block's last off-diagonal entry to zero, which leaves an eigenvalue, and the block shrinks.
  void diagonalize() {
    Index steps_left = 30 * size_;
    for (Index last = size_ - 1; last > 0;) {
      Index first = last;
      while (first > 0 && !is_negligible_coupling(first - 1)) --first;
      if (first == last) {
        --last;
      } else if (steps_left-- > 0) {
        qr_step(first, last);
      } else {
        throw Error("symmetric_eigen: the iteration did not converge");
      }
    }
    apply_rotations();
  }

  Eigensystem sorted_result() {
    Eigensystem result;
    result.vectors.reserve(size_ * size_);
    for (const Index i : builtin::descending_order(diagonal_)) {
      result.values.push_back(std::ldexp(diagonal_[i], exponent_));
      result.vectors.insert(result.vectors.end(), basis_row(i), basis_row(i) + size_);
    }
    return result;
  }

 private:
  struct Rotation {
    Index row;  // The rotation mixes this row with the next.
    double cosine, sine;
  };

  double* basis_row(Index row) { return basis_.data() + row * stride_; }

  // These two work on the columns from `start`, which begins a cache line, to the end of the rows.
  double dot(Index start, const double* a, const double* b) const {
    return kernels_.dot(stride_ - start, a + start, b + start);
  }
  void add(Index start, double* sum, double factor, const double* term) const {
    kernels_.add_multiple(stride_ - start, sum + start, factor, term + start);
  }

  // Finds the Householder reflection I - v v' that zeroes a row beyond its first off-diagonal
  // entry. The two entries that remain go into T, and the row is overwritten with v.
  void make_reflection(Index row, double* v) {
    diagonal_[row] = v[row];
    std::fill_n(v, row + 1, 0.0);
    const double length = std::sqrt(dot(line_start(row), v, v));
    double factor = 0;
    if (length > negligible) {
      off_diagonal_[row] = -std::copysign(length, v[row + 1]);
      v[row + 1] -= off_diagonal_[row];
      factor = 1 / std::sqrt(length * std::abs(v[row + 1]));
    }
    for (Index c = row + 1; c < size_; ++c) v[c] *= factor;
  }

  // Applies one reflection for each row of work [size, stride], and leaves its v in that row.
  // With w = B v - (v' B v / 2) v, a reflection turns the remaining block B into B - v w' - w v'.
  // To pass over B only once for each row, that update is made while the next w is computed. B is
  // symmetric, so only its upper half is read.
  void apply_reflections(double* work) {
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
          add(start + cache_line, w.data(), v[i], row);
        }
      }
      add(line_start(top), w.data(), -dot(line_start(top), v, w.data()) / 2, v);
      std::swap(w, last_w);
    }
  }

  // Sets the basis to the product of the reflections, a few rows at a time so that they stay in
  // cache.
  void form_basis(const double* work) {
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

  // Applies the rotations of many QR steps to the basis, in strips of columns that stay in cache.
  void apply_rotations() {
    const Index strip = std::max(8 * cache_line, line_start(60'000 / size_));
    for (Index left = 0; left < stride_; left += strip) {
      for (const auto& [row, cosine, sine] : rotations_) {
        kernels_.rotate(std::min(strip, stride_ - left), basis_row(row) + left,
                        basis_row(row + 1) + left, cosine, sine);
      }
    }
    rotations_.clear();
  }

  // Whether T[i, i + 1] counts as zero, which splits T into two blocks.
  bool is_negligible_coupling(Index i) const {
    const double neighbours = std::abs(diagonal_[i]) + std::abs(diagonal_[i + 1]);
    return std::abs(off_diagonal_[i]) <=
           std::numeric_limits<double>::epsilon() * neighbours + negligible;
  }

  // One implicit QR step on rows [first, last] of T, with Wilkinson's shift. The first Givens
  // rotation makes an entry outside the three diagonals, the bulge. Each later one moves the bulge
  // down a row, until it drops out.
  void qr_step(Index first, Index last) {
    const double half_gap = (diagonal_[last - 1] - diagonal_[last]) / 2;
    const double coupling = off_diagonal_[last - 1] * off_diagonal_[last - 1];
    const double root = std::copysign(std::sqrt(half_gap * half_gap + coupling), half_gap);
    double pivot = diagonal_[first] - (diagonal_[last] - coupling / (half_gap + root));
    double bulge = off_diagonal_[first];
    for (Index i = first; i < last; ++i) {
      double length = std::sqrt(pivot * pivot + bulge * bulge);
      if (length < negligible) length = std::hypot(pivot, bulge);
      const double cosine = length > 0 ? pivot / length : 1;
      const double sine = length > 0 ? bulge / length : 0;
      if (i > first) off_diagonal_[i - 1] = length;
      const double change =
          sine * (diagonal_[i + 1] - diagonal_[i]) + 2 * cosine * off_diagonal_[i];
      diagonal_[i] += sine * change;
      diagonal_[i + 1] -= sine * change;
      pivot = off_diagonal_[i] = cosine * change - off_diagonal_[i];
      if (i + 1 < last) {
        bulge = sine * off_diagonal_[i + 1];
        off_diagonal_[i + 1] *= cosine;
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
  PoolVector<double> off_diagonal_;  // T[i, i + 1]
  PoolVector<double> basis_;
  PoolVector<Rotation> rotations_;  // Not yet applied to the basis.
};

}  // namespace

Eigensystem builtin::symmetric_eigen(std::span<const double> matrix, Index size) {
  EigenSolver solver(size);
  solver.tridiagonalize(matrix);
  solver.diagonalize();
  return solver.sorted_result();
}

}  // namespace polyad
