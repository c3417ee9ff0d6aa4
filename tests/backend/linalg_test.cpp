#include "backend/linalg.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/kernels.hpp"
#include "backend/solvers/solvers.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Tensor matrix(Index rows, const std::vector<double>& values) {
  return tensor({rows, std::ssize(values) / rows}, std::span(values));
}

// Runs a check on the built-in solvers with every set of kernels, and on the build's own choice.
template <class Check>
void for_each_solver(const Check& check) {
  for (const std::string& kernels : available_kernels()) {
    const RuntimeScope scope(kernels, 1);
    INFO("built in, " << kernels);
    check(builtin::solvers);
  }
  check(chosen_solvers());
}

Tensor lower_part(std::vector<double> values, Index size) {
  for (Index i = 0; i < size * size; ++i) values[i] = i % size > i / size ? 0 : values[i];
  return matrix(size, values);
}

double distance_from_orthonormal(const Tensor& rows) {
  return relative_error(matmul(rows, transpose(rows)), eye(rows.shape()[0], DType::f64));
}

// Random, of low rank, with repeated values, graded over 24 powers of ten, and zero.
std::vector<Tensor> awkward_matrices(Index rows, Index columns, Rng& rng) {
  const auto draw = [&](Index height, Index width) {
    return randn({height, width}, rng, DType::f64);
  };
  const Tensor identity = slice(slice(eye(rows + columns, DType::f64), 0, 0, rows), 1, 0, columns);
  return {draw(rows, columns),
          matmul(draw(rows, 2), draw(2, columns)),
          identity,
          identity + 1,
          draw(rows, columns) * exp(-28 * rand({rows, 1}, rng, DType::f64)),
          ones({rows, columns}, DType::f64),
          0 * identity};
}

}  // namespace

TEST_CASE("Cholesky's factor and its inverse are lower triangular", "[linalg]") {
  std::vector<double> values{4, 2, 2, 10};
  REQUIRE(cholesky(values, 2));
  CHECK(relative_error(values, {2, 0, 1, 3}) < 1e-15);
  invert_lower(values, 2);
  CHECK(relative_error(values, {0.5, 0, -1.0 / 6, 1.0 / 3}) < 1e-15);
  std::vector<double> indefinite{1, 2, 2, 1};
  CHECK_FALSE(cholesky(indefinite, 2));
  std::vector<double> not_finite{NAN};
  CHECK_FALSE(cholesky(not_finite, 1));
}

TEST_CASE("Eigenvalues and singular values rebuild their matrices", "[linalg]") {
  Rng rng(1);
  for (const Index columns : {3, 9}) {
    const Tensor a = randn({5, columns}, rng, DType::f64);
    const Svd svd = thin_svd(a.values<double>(), 5, columns);
    const Tensor scaled = matrix(5, svd.left) * matrix(1, svd.values);
    CHECK(relative_error(matmul(scaled, matrix(std::ssize(svd.values), svd.right)), a) < 1e-13);

    const Tensor gram = matmul(a, transpose(a));
    const Eigensystem eigen = symmetric_eigen(gram.values<double>(), 5);
    const Tensor vectors = matrix(5, eigen.vectors);
    CHECK(relative_error(matmul(transpose(vectors), matrix(5, eigen.values) * vectors), gram) <
          1e-13);
    CHECK(eigen.values[0] == Approx(svd.values[0] * svd.values[0]));
  }
}

TEST_CASE("Cholesky recovers a known factor, and the inverse undoes it", "[linalg]") {
  Rng rng(2);
  for (const Index size : {1, 2, 11, 12, 13, 25, 80}) {
    const Tensor factor =
        lower_part(rand({size, size}, rng).to_vector(), size) / size + eye(size, DType::f64);
    const Tensor product = matmul(factor, transpose(factor));
    for_each_solver([&](const Solvers& solver) {
      INFO("size " << size);
      std::vector<double> values = lower_part(product.to_vector(), size).to_vector();
      REQUIRE(solver.cholesky(values, size));
      CHECK(relative_error(lower_part(values, size), factor) < 1e-14);
      solver.invert_lower(values, size);
      CHECK(relative_error(matmul(lower_part(values, size), factor), eye(size)) < 1e-14);

      values = product.to_vector();
      values.back() -= 1.001 * std::pow(factor.at({size - 1, size - 1}), 2);
      CHECK_FALSE(solver.cholesky(values, size));
      values.assign(size * size, 0);
      CHECK_THROWS_AS(solver.invert_lower(values, size), Error);
    });
  }
}

TEST_CASE("The matrix min(i, j) has the eigenvalues of its formula", "[linalg]") {
  constexpr Index size = 40;
  std::vector<double> values, expected;
  for (Index i = 1; i <= size; ++i) {
    for (Index j = 1; j <= size; ++j) values.push_back(std::min(i, j));
    expected.push_back(0.5 / (1 - std::cos((2.0 * i - 1) * std::numbers::pi / (2 * size + 1))));
  }
  for_each_solver([&](const Solvers& solver) {
    CHECK(relative_error(solver.symmetric_eigen(values, size).values, expected) < 1e-12);
    CHECK(relative_error(solver.thin_svd(values, size, size).values, expected) < 1e-12);
  });
}

TEST_CASE("Eigenvectors of awkward matrices are orthonormal, and rebuild them", "[linalg]") {
  Rng rng(3);
  for (const Index size : {1, 2, 3, 17, 36}) {
    for (const Tensor& a : awkward_matrices(size, size, rng)) {
      for (const Tensor& symmetric : {a + transpose(a), matmul(a, transpose(a))}) {
        const double unit = std::pow(1e200, rng.below(3) - 1.0);
        for_each_solver([&](const Solvers& solver) {
          INFO("size " << size << ", unit " << unit);
          const Eigensystem eigen = solver.symmetric_eigen((symmetric * unit).to_vector(), size);
          const Tensor vectors = matrix(size, eigen.vectors);
          const Tensor scaled = matrix(size, eigen.values) / unit * vectors;
          CHECK(std::ranges::is_sorted(eigen.values, std::greater{}));
          CHECK(distance_from_orthonormal(vectors) < 1e-14);
          CHECK(relative_error(matmul(transpose(vectors), scaled), symmetric) < 2e-14);
        });
      }
    }
  }
}

TEST_CASE("Singular vectors of awkward matrices are orthonormal, and rebuild them", "[linalg]") {
  Rng rng(4);
  for (const Shape& shape : {Shape{1, 1}, {1, 6}, {6, 1}, {13, 13}, {9, 35}, {35, 9}}) {
    for (const Tensor& a : awkward_matrices(shape[0], shape[1], rng)) {
      const double unit = std::pow(1e200, rng.below(3) - 1.0);
      for_each_solver([&](const Solvers& solver) {
        INFO(to_string(shape) << ", unit " << unit);
        const Svd svd = solver.thin_svd((a * unit).to_vector(), shape[0], shape[1]);
        const Tensor left = matrix(shape[0], svd.left);
        const Tensor right = matrix(std::ssize(svd.values), svd.right);
        CHECK(std::ranges::is_sorted(svd.values, std::greater{}));
        CHECK(svd.values.back() >= 0);
        CHECK(distance_from_orthonormal(transpose(left)) < 1e-14);
        CHECK(distance_from_orthonormal(right) < 1e-14);
        CHECK(relative_error(matmul(left * (matrix(1, svd.values) / unit), right), a) < 2e-14);
      });
    }
  }
}
