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
///   mass                [components]                   for Student's t
///   first               [components, columns]
///   second              [components, columns]          if diagonal, or
///                       [components, columns, stride]  if dense, or
///                       [columns, stride]              if shared: the sum over all components
///   cross               [components, rank, columns]    for factors: the sum of B_j x x'
///
/// Under Student's t, a row adds to all but the count in proportion to its precision too. The mass
/// is the count that is weighted in that way. Under a Gaussian, the two are the same.
///
/// A matrix is valid only up to its diagonal. A dense component's sums are of x - its old mean, so
/// that little cancels in the M step. Diagonal and shared sums are of x itself.
struct StatisticsLayout {
  Index components;
  Index columns;
  Index stride;  ///< The columns, rounded up for the scatter kernel.
  bool dense;
  bool shared;  ///< As Density::shares_covariance(). It implies `dense`.
  bool heavy_tails;
  Index rank;

  /// Where the sums of component j begin.
  Index count(Index j) const { return 1 + j; }
  Index mass(Index j) const { return count(heavy_tails ? components + j : j); }
  Index first(Index j) const { return mass(components) + j * columns; }
  Index second(Index j) const { return first(components) + j * columns * (dense ? stride : 1); }
  Index cross(Index j) const { return second(shared ? 1 : components) + j * rank * columns; }
  Index size() const { return cross(components); }
};

/// What the E step gives the M step.
struct Statistics {
  StatisticsLayout layout;
  Values sums;
  double total_weight = 0;    ///< Of the rows.
  double log_likelihood = 0;  ///< Per unit of row weight.

  double count(Index j) const { return sums[layout.count(j)]; }
  double mass(Index j) const { return sums[layout.mass(j)]; }
  double total_mass() const;
  bool has_rows(Index j) const { return count(j) > 1e-12 * total_weight && mass(j) > 0; }
  /// first_j / mass_j: [columns]
  Values first_moment(Index j) const;
  /// second_j / mass_j: [columns, columns] if dense, else [1, columns]. Not for a shared layout.
  Matrix second_moment(Index j) const;
  /// cross_j / mass_j: [rank, columns]
  Matrix cross_moment(Index j) const;
};

/// The end of the M step under a shared layout. `next` must have every component's place.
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
  // `weights` [components, width] are the responsibilities, times the precisions if there are any.
  template <class T>
  void add_diagonal(const Visit& visit, const Posterior<T>& posterior,
                    Lines<const T> weights) const;
  template <class T>
  void add_dense(const Visit& visit, const Posterior<T>& posterior, Lines<const T> weights) const;
  template <class T>
  void add_shared(const Visit& visit, Lines<const T> weights) const;
  template <class T>
  void add_cross(const Visit& visit, const Posterior<T>& posterior, Lines<const T> weights) const;

  const Gaussians& model_;
  const Density& density_;
  StatisticsLayout layout_;
  std::tuple<PoolVector<float>, PoolVector<double>> means_;  // [components, columns], if dense.
  std::tuple<PoolVector<float>, PoolVector<double>> ones_;   // [components], if shared.
};

}  // namespace polyad::mixture
