#include "decompose/matrix.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "backend/linalg.hpp"
#include "polyad/require.hpp"

namespace polyad {

Matrix::Matrix(Index rows, Index columns, double value)
    : rows_(rows), columns_(columns), values_(rows * columns, value) {}

Matrix::Matrix(Index rows, Index columns, std::span<const double> values)
    : rows_(rows), columns_(columns), values_(values.begin(), values.begin() + rows * columns) {}

void multiply_into(std::span<double> result, Factor left, Factor right) {
  host_backend().gemm({DType::f64, left.rows(), right.columns(), left.columns(), left.view(),
                       right.view(), result.data(), right.columns()});
}

Matrix product(Factor left, Factor right) {
  Matrix result(left.rows(), right.columns());
  multiply_into(result.values(), left, right);
  return result;
}

Values times_vector(Factor left, std::span<const double> vector) {
  Values result(left.rows());
  for (Index row = 0; row < left.stored_rows; ++row) {
    const auto stored = left.values.subspan(row * left.stored_columns, left.stored_columns);
    if (left.transposed) {
      add_scaled(result, vector[row], stored);
    } else {
      result[row] = dot(stored, vector);
    }
  }
  return result;
}

Matrix diagonal_matrix(std::span<const double> diagonal) {
  Matrix result(std::ssize(diagonal), std::ssize(diagonal));
  for (Index i = 0; i < result.rows(); ++i) result(i, i) = diagonal[i];
  return result;
}

double dot(std::span<const double> a, std::span<const double> b) {
  // Four running sums keep the adder busy, in an order that does not depend on the compiler.
  double sums[4] = {};
  std::size_t i = 0;
  for (; i + 4 <= a.size(); i += 4) {
    for (std::size_t lane = 0; lane < 4; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void add_scaled(std::span<double> target, double factor, std::span<const double> source) {
#pragma omp simd
  for (std::size_t i = 0; i < target.size(); ++i) target[i] += factor * source[i];
}

void add_outer(Matrix& target, double factor, std::span<const double> left,
               std::span<const double> right) {
  for (Index row = 0; row < target.rows(); ++row) {
    add_scaled(target.row(row), factor * left[row], right);
  }
}

void make_symmetric(std::span<double> matrix, Index size) {
  for (Index row = 0; row < size; ++row) {
    for (Index column = 0; column < row; ++column) {
      double& lower = matrix[row * size + column];
      double& upper = matrix[column * size + row];
      lower = upper = (lower + upper) / 2;
    }
  }
}

Matrix inverse_root(Matrix matrix) {
  Matrix root = matrix;
  for (double raise = 1e-13; !cholesky(root.values(), root.rows()); raise *= 100) {
    require(raise < 1, "a covariance or Gram matrix is not positive definite");
    for (Index c = 0; c < matrix.rows(); ++c) matrix(c, c) *= 1 + raise;
    root = matrix;
  }
  invert_lower(root.values(), root.rows());
  return root;
}

Matrix to_matrix(const Tensor& x) {
  const Index rows = x.shape()[0];
  return {rows, x.size() / std::max<Index>(rows, 1), x.to_vector()};
}

Tensor to_tensor(std::span<const double> values, const Shape& shape, DType dtype) {
  if (dtype == DType::f64) return tensor(shape, values);
  return tensor(shape, std::span<const float>(converted<float>(values)));
}

}  // namespace polyad
