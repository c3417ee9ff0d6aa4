// k-means under any quadratic metric, to start EM from.
#pragma once

#include <vector>

#include "mixture/gaussians.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// The metric [1, columns] of standard units.
Matrix standard_metric(const Limits& limits);

class KMeans {
 public:
  /// The squared length of a difference d is d' metric d. The metric is [columns, columns], or
  /// [1, columns] for a diagonal. The rows must be held in memory in f32 and f64, and outlive this.
  KMeans(const Rows& rows, Matrix metric);

  /// Labels each row with one of `count` clusters. Some labels may go unused.
  RowLabels cluster(Index count, Rng& rng) const;

 private:
  /// Returns the first centres [count, columns].
  Matrix seed(Index count, Rng& rng) const;
  /// Labels each row with the nearest of the centres [count, columns], and returns how many labels
  /// changed. Keeps totals [count, columns + 1] up to date: the weighted sum of each cluster's
  /// rows, and then its weight.
  double assign(const Matrix& centers, RowLabels& labels, Matrix& totals) const;

  using Pass = decltype(&Rows::sum);
  /// Makes a pass that calls body(visit, squared distances [centres, width]) for the blocks.
  template <class Body>
  Values sum_with_distances(const Matrix& centers, Pass pass, Index sum_count,
                            const Body& body) const;

  const Rows* rows_;
  Matrix metric_;
  std::vector<float> norms_;    // [rows]: x' metric x
  std::vector<float> weights_;  // [rows]
};

}  // namespace polyad::mixture
