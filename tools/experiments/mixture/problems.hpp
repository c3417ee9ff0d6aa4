// Overlapping mixtures with a known answer, in the style of Pereira, Kileel and Kolda's (2022).
#pragma once

#include "polyad/mixture.hpp"

namespace polyad::mixture {

struct ProblemSpec {
  std::int64_t columns = 100;
  std::int64_t components = 20;
  std::int64_t rows = 8000;
  double noise = 0.1;      ///< The variances are uniform up to twice this.
  bool spherical = false;  ///< If set, all variances equal `noise` instead.
};

struct KnownProblem {
  Mixture truth;  ///< Diagonal.
  MixtureSample sample;
};

/// The means have length 1 and inner products of 1/2, or are random if they outnumber the columns.
/// The weights vary by up to a factor of 5.
KnownProblem make_problem(const ProblemSpec& spec, Rng& rng);

/// For each true mean, the index of the fitted one that is paired with it. Pairs are swapped until
/// no swap brings them closer.
std::vector<std::int64_t> match_components(const Tensor& true_means, const Tensor& fitted_means);

struct Errors {
  double means = 0;    ///< The mean distance between matched means.
  double weights = 0;  ///< The sum of the absolute differences.
};
Errors errors_from(const Mixture& truth, const Tensor& weights, const Tensor& means);

}  // namespace polyad::mixture
