// Fitting a mixture by matching a moment tensor, as a start for EM.
#pragma once

#include <functional>

#include "mixture/em.hpp"

namespace polyad::mixture {

struct MomentPlan {
  Covariance type = Covariance::diagonal;
  Index count = 0;
  /// Its `augmentation` and `iterations` must be set, and not left at 0 to be chosen.
  MomentStartOptions options;
  /// Moments can drive a variance to zero, so each is raised to this fraction of its column's
  /// variance.
  double least_variance = 0.1;
  /// Where minibatches are drawn from, and what the standard units are.
  Source source;
  /// Called for each value of the objective.
  std::function<void()> on_step;
};

Gaussians fit_moments(const Problem& problem, const MomentPlan& plan, Rng& rng);

}  // namespace polyad::mixture
