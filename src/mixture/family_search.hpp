// The default fit's search, which also chooses the transform, the tails and the clusters.
#pragma once

#include <vector>

#include "mixture/clusters/choice.hpp"
#include "mixture/preparation/setup.hpp"

namespace polyad::mixture {

/// What a search hands to the last run of EM.
struct Chosen {
  const FitSetup* setup;  ///< The model and the candidates are in its standard units.
  Gaussians model;
  ClusterLabels labels;
  std::vector<MixtureCandidate> candidates = {};
};

/// `transformed` has the same rows as `untransformed`, or is null if no column looks skewed.
Chosen search_families(const FitSetup& untransformed, const FitSetup* transformed, FitClock& clock);

}  // namespace polyad::mixture
