// Choosing the number of components and the covariance type by the Bayesian information criterion.
#pragma once

#include "mixture/search/search.hpp"

namespace polyad::mixture {

inline Index most_components_to_try(const FitOptions& options) {
  return options.most_components > 0 ? options.most_components : 40;
}

/// The models to choose from: each of these types, with `fewest` to `most` components.
struct Choices {
  std::vector<Covariance> types;
  Index fewest = 1;
  Index most = 1;
};

struct Selection {
  Solution best;
  /// Their log-likelihoods are totals over the sample, in standard units.
  std::vector<MixtureCandidate> candidates;
};

/// `weight` is the sample's, and stands for N in the BIC.
Selection select_by_bic(Search& search, const Choices& choices, double weight);

/// -2 log L + P log N, so lower is better.
double bic(double log_likelihood, Index parameters, double rows);

}  // namespace polyad::mixture
