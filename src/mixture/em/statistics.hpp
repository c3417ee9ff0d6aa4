// The sufficient statistics of EM, which em.cpp defines: how they are stored, and how one block of
// rows adds to them.
#pragma once

#include <tuple>

#include "mixture/em/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// The statistics lie in one flat array, so that they can be added up like any other sums:
///
///   the log-likelihood  [1]
///   count               [components]
///   first               [components, columns]
///   second              [components, columns]          if diagonal, or
///                       [components, columns, stride]  if dense, or
///                       [columns, stride]              if shared: the sum over all components
///
/// A matrix is valid only up to its diagonal. A dense component's sums are of x - its old mean, so
/// that little cancels in the M step. Diagonal and shared sums are of x itself.
struct StatisticsLayout {
  Index components;
  Index columns;
  Index stride;  ///< The columns, rounded up for the scatter kernel.
  bool dense;
  bool shared;  ///< As Density::shares_covariance(). It implies `dense`.

  /// Where the sums of component j begin.
  Index count(Index j) const { return 1 + j; }
  Index first(Index j) const { return count(components) + j * columns; }
  Index second(Index j) const { return first(components) + j * columns * (dense ? stride : 1); }
  Index size() const { return second(shared ? 1 : components); }
};

/// What the E step gives the M step.
struct Statistics {
  StatisticsLayout layout;
  Values sums;
  double total_weight = 0;    ///< Of the rows.
  double log_likelihood = 0;  ///< Per unit of row weight.

  double count(Index j) const { return sums[layout.count(j)]; }
  bool has_rows(Index j) const { return count(j) > 1e-12 * total_weight; }
  /// first_j / count_j: [columns]
  Values first_moment(Index j) const;
  /// second_j / count_j: [columns, columns] if dense, else [1, columns]. Not for a shared layout.
  Matrix second_moment(Index j) const;
};

/// The end of the M step under a shared layout. The weights of `next` must be its counts.
void set_shared_covariance(const Statistics& statistics, Gaussians& next);

/// Adds the block's log densities, times the rows' weights, to the first of the sums.
template <class T>
void add_log_likelihood(const Visit& visit, const Posterior<T>& posterior) {
  visit.workspace.line_kernels<T>().add_total(visit.block.weights<T>(), posterior.log_densities,
                                              visit.block.rows(), visit.sums.data());
}

/// Adds blocks to the statistics. Many threads may use one at once.
class Accumulator {
 public:
  /// Both must outlive this.
  Accumulator(const Gaussians& model, const Density& density);

  const StatisticsLayout& layout() const { return layout_; }
  /// For the profiler. Summing takes about as many operations as the distances did.
  Index flops_per_row() const { return density_.distance_flops_per_row(); }

  /// block [columns, width], responsibilities [components, width] -> visit.sums [layout().size()]
  template <class T>
  void add(const Visit& visit, const Posterior<T>& posterior) const;

 private:
  template <class T>
  void add_diagonal(const Visit& visit, const Posterior<T>& posterior) const;
  template <class T>
  void add_dense(const Visit& visit, const Posterior<T>& posterior) const;
  template <class T>
  void add_shared(const Visit& visit, const Posterior<T>& posterior) const;

  const Gaussians& model_;
  const Density& density_;
  StatisticsLayout layout_;
  std::tuple<PoolVector<float>, PoolVector<double>> means_;  // [components, columns], if dense.
};

}  // namespace polyad::mixture
