// Small dense f64 matrices, for the parameters of a mixture.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "backend/descriptors.hpp"
#include "core/pool.hpp"
#include "polyad/tensor.hpp"

namespace polyad::mixture {

using Values = std::vector<double>;

class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns, double value = 0);
  Matrix(Index rows, Index columns, std::span<const double> values);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index size() const { return rows_ * columns_; }

  double& operator()(Index row, Index column) { return values_[row * columns_ + column]; }
  double operator()(Index row, Index column) const { return values_[row * columns_ + column]; }
  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }
  std::span<double> row(Index index) { return values().subspan(index * columns_, columns_); }
  std::span<const double> row(Index index) const {
    return values().subspan(index * columns_, columns_);
  }
  /// Its members, for sending it to another process.
  auto fields() { return std::tie(rows_, columns_, values_); }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  PoolVector<double> values_;
};

/// Marks a factor of product() as transposed.
struct Factor {
  Factor(const Matrix& source, bool flip = false) : matrix(source), transposed(flip) {}
  const Matrix& matrix;
  bool transposed;
};
inline Factor transposed(const Matrix& matrix) { return {matrix, true}; }

/// left [m, k], right [k, n] -> [m, n]
Matrix product(Factor left, Factor right);
/// left [m, n], vector [n] -> [m]
Values times_vector(Factor left, std::span<const double> vector);
Matrix diagonal_matrix(std::span<const double> diagonal);
double dot(std::span<const double> a, std::span<const double> b);
/// target += factor * source
void add_scaled(std::span<double> target, double factor, std::span<const double> source);
/// target [m, n] += factor * left [m] right' [n]
void add_outer(Matrix& target, double factor, std::span<const double> left,
               std::span<const double> right);
/// Replaces a matrix [size, size] by the mean of itself and its transpose.
void make_symmetric(std::span<double> matrix, Index size);
/// The lower triangular W for which W matrix W' = I. A matrix that rounding has left indefinite
/// gets a slightly larger diagonal first.
Matrix inverse_root(Matrix matrix);

/// The first axis gives the rows, and all others the columns.
Matrix to_matrix(const Tensor& x);
Tensor to_tensor(std::span<const double> values, const Shape& shape, DType dtype = DType::f64);

/// The values times the factor, as T.
template <class T>
PoolVector<T> converted(std::span<const double> values, double factor = 1) {
  PoolVector<T> result(values.size());
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) result[i] = static_cast<T>(factor * values[i]);
  return result;
}

}  // namespace polyad::mixture
