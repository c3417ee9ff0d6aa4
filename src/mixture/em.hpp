// Expectation-maximisation (EM) for a Gaussian mixture. em.cpp has the formulas and the loop.
#pragma once

#include <functional>
#include <limits>

#include "mixture/em/statistics.hpp"
#include "mixture/gaussians.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// The rows to fit, and the limits that the covariances must obey. It owns neither.
struct Problem {
  const Rows& rows;
  const Limits& limits;

  /// How many rows the weights stand for.
  double row_count() const { return rows.weight() / limits.row_weight; }
};

/// A rough E step is twice as fast, as it uses f32 where the rows and the mixture allow that.
enum class Accuracy { rough, exact };

/// The options of one run of EM. Its log-likelihoods are in nats per unit of row weight.
struct EmPlan {
  int iterations = 100;
  /// The run has converged when it has less than this left to gain. With 0 it never stops early.
  double tolerance = 1e-4;
  Accuracy accuracy = Accuracy::rough;
  bool accelerate = true;
  /// The run is abandoned once it improves too slowly to reach this log-likelihood.
  double to_beat = -std::numeric_limits<double>::infinity();
  /// Called after each step, with the number of iterations so far and the log-likelihood.
  std::function<void(int, double)> on_iteration;
  /// Asked after each step. The run ends if this is given and returns true.
  std::function<bool()> should_stop;
};

struct Solution {
  Gaussians model;
  double log_likelihood = -std::numeric_limits<double>::infinity();  ///< Per unit of row weight.
  /// The log-likelihood less spike_penalty() and small_sample_penalty(). Solutions are compared by
  /// this.
  double penalized_likelihood = -std::numeric_limits<double>::infinity();
  int iterations = 0;
  bool converged = false;
  bool reseeded = false;  ///< Whether a lost component was replaced by splitting another.
};

/// Finds each row's responsibilities under the model, and sums the sufficient statistics.
Statistics e_step(const Rows& rows, const Gaussians& model, Accuracy accuracy);
/// The likeliest mixture within the limits, given the statistics that `model` led to. A component
/// that has lost all its rows is dropped.
Gaussians m_step(const Statistics& statistics, const Gaussians& model, const Limits& limits);
/// Alternates the two steps, starting from `model`.
Solution run_em(const Problem& problem, Gaussians model, const EmPlan& plan);

struct EmStep {
  double log_likelihood = 0;  ///< Of the given mixture, per unit of row weight.
  Gaussians next;
};

/// A single E step and M step.
EmStep em_step(const Problem& problem, const Gaussians& model, Accuracy accuracy);
/// So many plain steps, without the pass that finds the last likelihood.
Gaussians refitted(const Problem& problem, Gaussians model, int steps);
/// A step with hard assignments: each row belongs wholly to the component that its label names.
/// `model` has one component for each label, and supplies the values of missing cells.
Gaussians estimate_from_labels(const Problem& problem, const Gaussians& model,
                               const RowLabels& labels);
/// Per unit of row weight.
double log_likelihood(const Rows& rows, const Gaussians& model);

}  // namespace polyad::mixture
