#include "experiments/mixture/problems.hpp"

#include <cmath>
#include <numeric>

#include "backend/linalg.hpp"
#include "decompose/matrix.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

Tensor make_means(Index count, Index size, Rng& rng) {
  const Tensor random = randn({count, size}, rng, DType::f64);
  if (count > size) return random / sqrt(sum(square(random), 1, true));
  // L Q has the inner products L L', if the rows of Q are orthonormal.
  const Matrix orthonormal(count, size, thin_svd(random.values<double>(), count, size).right);
  Matrix products(count, count, 0.5);
  for (Index j = 0; j < count; ++j) products(j, j) = 1;
  cholesky(products.values(), count);
  return to_tensor(product(products, orthonormal).values(), {count, size});
}

Matrix distances_between(const Tensor& first, const Tensor& second) {
  return to_matrix(sqrt(sum(square(reshape(first, {first.shape()[0], 1, -1}) - second), 2)));
}

}  // namespace

KnownProblem make_problem(const ProblemSpec& spec, Rng& rng) {
  const Tensor means = make_means(spec.components, spec.columns, rng);
  const Tensor weights = 1 + 4 * rand({spec.components}, rng, DType::f64);
  const Tensor variances = spec.spherical
                               ? full(means.shape(), spec.noise, DType::f64)
                               : 2 * spec.noise * (1 - rand(means.shape(), rng, DType::f64));
  const Mixture truth(weights, means, variances, Covariance::diagonal);
  return {truth, truth.sample(spec.rows, rng)};
}

std::vector<Index> match_components(const Tensor& true_means, const Tensor& fitted_means) {
  require(true_means.shape() == fitted_means.shape(), "cannot match means ", fitted_means.shape(),
          " to ", true_means.shape());
  const Matrix distance = distances_between(true_means, fitted_means);
  std::vector<Index> match(distance.rows());
  std::iota(match.begin(), match.end(), 0);
  for (bool improved = true; improved;) {
    improved = false;
    for (Index i = 0; i < distance.rows(); ++i) {
      for (Index j = 0; j < i; ++j) {
        if (distance(i, match[j]) + distance(j, match[i]) <
            distance(i, match[i]) + distance(j, match[j])) {
          std::swap(match[i], match[j]);
          improved = true;
        }
      }
    }
  }
  return match;
}

Errors errors_from(const Mixture& truth, const Tensor& weights, const Tensor& means) {
  const Matrix distance = distances_between(truth.means(), means);
  const Tensor true_weights = truth.weights();
  Errors errors;
  for (Index i = 0; const Index j : match_components(truth.means(), means)) {
    errors.means += distance(i, j) / static_cast<double>(distance.rows());
    errors.weights += std::abs(true_weights.at({i++}) - weights.at({j}));
  }
  return errors;
}

}  // namespace polyad::mixture
