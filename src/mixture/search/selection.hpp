// Choosing the count and the covariance type by BIC.
#pragma once

#include "mixture/search/search.hpp"

namespace polyad::mixture {

/// Counts beyond this are tried only if the caller asks for them.
inline constexpr Index usual_most_components = 40;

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
Selection select(Search& search, const Choices& choices, double weight);

double bic(double log_likelihood, Index parameters, double rows);

}  // namespace polyad::mixture
