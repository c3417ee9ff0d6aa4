// Mixtures with a known answer, and a measure of how well clusters agree.
#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "polyad/mixture.hpp"
#include "polyad/ops.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {

inline constexpr Covariance all_types[] = {Covariance::full, Covariance::tied, Covariance::diagonal,
                                           Covariance::spherical};

inline Tensor reals(const Shape& shape, std::initializer_list<double> values) {
  return tensor(shape, values, DType::f64);
}

/// The means are about `spread` from the origin in each column, and the variances about 1.
inline Mixture random_mixture(Covariance type, std::int64_t count, std::int64_t size, double spread,
                              Rng& rng) {
  const Tensor roots = randn({count, size, size}, rng, DType::f64);
  const Tensor matrices =
      matmul(roots, transpose(roots)) * (0.7 / double(size)) + 0.3 * eye(size, DType::f64);
  const Tensor variances = 0.5 + rand({count, size}, rng, DType::f64);
  const Tensor choices[] = {matrices, mean(matrices, 0), variances, mean(variances, 1)};
  const Tensor weights = 1 + rand({count}, rng, DType::f64);
  return {weights, spread * randn({count, size}, rng, DType::f64), choices[static_cast<int>(type)],
          type};
}

/// Of any type, with heavy tails if the degrees are finite. A factor covariance has rank 2.
inline Mixture random_family(Covariance type, double degrees, std::int64_t size, Rng& rng) {
  const bool has_factors = type == Covariance::factor;
  const Mixture plain =
      random_mixture(has_factors ? Covariance::diagonal : type, 2, size, 1.5, rng);
  return {plain.weights(),
          plain.means(),
          plain.covariances(),
          type,
          {.degrees_of_freedom = degrees,
           .loadings = has_factors ? randn({2, 2, size}, rng, DType::f64) : Tensor()}};
}

inline Tensor with_gaps(const Tensor& rows, double fraction, Rng& rng) {
  Tensor result = rows.clone();
  for (double& cell : result.mutable_values<double>()) cell = rng.uniform() < fraction ? NAN : cell;
  return result;
}

/// The adjusted Rand index: 1 if the groups are the same, and about 0 by chance.
inline double agreement(const Tensor& first, const Tensor& second) {
  const std::vector<double> a = first.to_vector();
  const std::vector<double> b = second.to_vector();
  const auto pairs = [&](bool by_a, bool by_b) {
    std::map<std::pair<double, double>, double> counts;
    double total = 0;
    for (std::size_t i = 0; i < a.size(); ++i) total += counts[{by_a * a[i], by_b * b[i]}]++;
    return total;
  };
  const double chance = pairs(true, false) * pairs(false, true) / pairs(false, false);
  return (pairs(true, true) - chance) / ((pairs(true, false) + pairs(false, true)) / 2 - chance);
}

inline bool has_note(const MixtureFit& fit, const std::string& words) {
  std::string all;
  for (const std::string& note : fit.notes) all += note + '\n';
  return all.find(words) != std::string::npos;
}

}  // namespace polyad::testing
