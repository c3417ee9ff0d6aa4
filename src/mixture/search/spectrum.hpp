// The eigenvalues and eigenvectors of the standardised rows' covariance, and what the starts take
// from them.
#pragma once

#include "backend/linalg.hpp"
#include "mixture/em.hpp"

namespace polyad::mixture {

class Spectrum {
 public:
  explicit Spectrum(const Problem& problem);

  /// False if there is only one column, or too many columns for it to be worth computing.
  bool known() const { return !eigen_.values.empty(); }
  /// Metrics [columns, columns] for k-means: one that undoes the correlations, and one that sees
  /// only the subspace in which `count` means would lie.
  Matrix whitening_metric() const;
  Matrix principal_metric(Index count) const;
  /// The typical length of one of `count` means, over that of a row.
  double mean_length(Index count) const;

 private:
  /// The sum of weights[i] v_i v_i', over the leading eigenvectors v_i.
  Matrix metric(const Values& weights) const;

  Eigensystem eigen_;
};

}  // namespace polyad::mixture
