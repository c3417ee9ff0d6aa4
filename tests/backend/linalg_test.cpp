#include "backend/linalg.hpp"

#include <cmath>

#include "polyad/ops.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Tensor matrix(Index rows, const std::vector<double>& values) {
  return tensor({rows, std::ssize(values) / rows}, std::span(values));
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

TEST_CASE("Least squares gives the shortest solution", "[linalg]") {
  const std::vector<double> twin_columns{1, 1, 2, 2, 3, 3};
  const std::vector<double> targets{2, 4, 6};
  CHECK(relative_error(least_squares(twin_columns, 3, 2, targets, 1), {1, 1}) < 1e-13);
}
