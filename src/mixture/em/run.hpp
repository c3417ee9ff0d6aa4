// The course of one run of EM: when it stops, and which mixture it tries next.
//
// Near its end, EM shrinks the error by a fixed factor in each step. Three successive mixtures give
// that factor, and so the number of steps that are still to come. That number has two uses:
//
// - The gain of one step, times that number, is what stopping at once would lose. The run has
//   converged when that is small.
// - Extrapolating that far along the path is SQUAREM (Varadhan and Roland 2008).
#pragma once

#include <optional>

#include "mixture/em.hpp"

namespace polyad::mixture {

class EmRun {
 public:
  /// Both must outlive this.
  EmRun(const Problem& problem, const EmPlan& plan) : problem_(problem), plan_(plan) {}

  bool needs_step() const;
  /// Records that one step took `model`, which has this log-likelihood, to `next`. Returns the
  /// mixture to take the following step from, which is empty if the run has stopped.
  Gaussians advance(Gaussians model, double log_likelihood, Gaussians next);
  /// Call this when no step is needed, with what advance() returned last.
  Solution finish(Gaussians model);

 private:
  struct Iterate {
    Gaussians model;
    double log_likelihood = 0;
    Gaussians next;
  };
  /// Where the mixture that is being stepped from came from.
  enum class Origin {
    new_path,       ///< It is the start, or one step after an extrapolation.
    plain_step,     ///< It is current_.next.
    extrapolation,  ///< It lies beyond current_.next, and may yet be rejected.
  };

  /// These return the mixture to try next, unless that is current_.next.
  std::optional<Gaussians> after_plain_step(Iterate iterate);
  std::optional<Gaussians> after_extrapolation(Iterate iterate);
  void test_convergence(double log_likelihood, double steps_left);

  const Problem& problem_;
  const EmPlan& plan_;
  Iterate current_;  // The last one that was accepted.
  Origin origin_ = Origin::new_path;
  int iterations_ = 0;
  double steps_left_ = 10;  // A cautious estimate of the steps that are still to come.
  double length_ = 0;       // Of the last extrapolation, in steps.
  double most_length_ = 3;  // It grows when an extrapolation succeeds, and shrinks when one fails.
  bool converged_ = false;
  bool abandoned_ = false;
  bool stopped_ = false;
};

}  // namespace polyad::mixture
