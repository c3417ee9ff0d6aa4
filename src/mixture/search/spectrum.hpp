// The principal axes of the standardised rows, and what the starts take from them.
#pragma once

#include "backend/linalg.hpp"
#include "mixture/em_step.hpp"

namespace polyad::mixture {

class Spectrum {
 public:
  explicit Spectrum(const Problem& problem);

  /// False if there are too many columns for it to be worth computing.
  bool known() const { return !eigen_.values.empty(); }
  /// Metrics for k-means: one that undoes the correlations, and one that sees only the subspace in
  /// which `count` means would lie.
  Matrix whitening_metric() const;
  Matrix principal_metric(Index count) const;
  /// The typical length of one of `count` means, over that of a row.
  double mean_length(Index count) const;

 private:
  Matrix metric(const Values& weights) const;

  Eigensystem eigen_;
};

}  // namespace polyad::mixture
