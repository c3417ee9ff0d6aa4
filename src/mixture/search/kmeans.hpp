// k-means under any quadratic metric, to start EM from.
#pragma once

#include "mixture/em_step.hpp"

namespace polyad::mixture {

class KMeans {
 public:
  /// The squared distance is d' metric d. A [1, n] metric is a diagonal. The rows must be held in
  /// memory in f32, and outlive this.
  KMeans(const Rows& rows, Matrix metric);

  /// Greedy k-means++ seeding, then Lloyd's iterations. Some labels may go unused.
  Labels cluster(Index count, Rng& rng) const;

 private:
  using Pass = decltype(&Rows::sum);
  /// Calls body(visit, lines of squared distances to each centre) for every block.
  template <class Body>
  Values measure(const Matrix& centers, Pass pass, Index sum_count, const Body& body) const;
  Matrix seed(Index count, Rng& rng) const;

  const Rows* rows_;
  Matrix metric_;
  std::vector<float> norms_;  // x' metric x
  std::vector<float> weights_;
};

}  // namespace polyad::mixture
