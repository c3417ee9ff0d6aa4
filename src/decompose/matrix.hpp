// Small dense f64 matrices, for the factors of a decomposition and the parameters of a mixture.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "backend/descriptors.hpp"
#include "core/pool.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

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

/// A factor of product(): a view of row-major values, which may stand for their transpose.
struct Factor {
  Factor(std::span<const double> source, Index rows, Index columns)
      : values(source), stored_rows(rows), stored_columns(columns) {}
  Factor(const Matrix& source, bool flip = false)
      : Factor(source.values(), source.rows(), source.columns()) {
    transposed = flip;
  }

  Index rows() const { return transposed ? stored_columns : stored_rows; }
  Index columns() const { return transposed ? stored_rows : stored_columns; }
  MatrixView view() const { return {values.data(), stored_columns, transposed}; }

  std::span<const double> values;
  Index stored_rows;
  Index stored_columns;
  bool transposed = false;
};

inline Factor transposed(Factor factor) {
  factor.transposed = !factor.transposed;
  return factor;
}

/// left [m, k], right [k, n] -> [m, n]
Matrix product(Factor left, Factor right);
void multiply_into(std::span<double> result, Factor left, Factor right);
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

}  // namespace polyad
