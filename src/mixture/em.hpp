// Running EM until it converges.
#pragma once

#include <functional>
#include <limits>

#include "mixture/em_step.hpp"

namespace polyad::mixture {

struct EmPlan {
  int iterations = 100;
  double tolerance = 1e-4;  ///< The gain still to come, in nats per row. 0 never stops early.
  Accuracy accuracy = Accuracy::rough;
  bool accelerate = true;
  /// The run gives up once its pace cannot take it to this log-likelihood.
  double rival = -std::numeric_limits<double>::infinity();
  /// Given the iterations so far and the log-likelihood.
  std::function<void(int, double)> on_iteration;
};

struct Solution {
  Gaussians model;
  double log_likelihood = -std::numeric_limits<double>::infinity();  ///< Per unit of row weight.
  /// What solutions are compared by: the log-likelihood without the credit of any spikes.
  double merit = -std::numeric_limits<double>::infinity();
  int iterations = 0;
  bool converged = false;
};

/// A component that loses all its rows is dropped.
Solution run_em(const Problem& problem, Gaussians start, const EmPlan& plan);

}  // namespace polyad::mixture
