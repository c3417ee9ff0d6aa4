// The first half of the E step: the responsibilities of a mixture's components for a block of rows.
//
//   log(w_j N(x | m_j, S_j)) = constant_j - distance_j(x) / 2
//   constant_j    = log w_j - log det(2 pi S_j) / 2
//   distance_j(x) = |W_j (x - m_j)|^2, where W_j is the inverse of the Cholesky factor of S_j
//
// The constructor finds the constants and the whitening matrices W_j. posterior() then finds the
// distances, and takes the softmax over j. Prediction uses it too.
//
// family/factors.hpp and family/tails.hpp say what changes for factors and for Student's t.
#pragma once

#include <tuple>
#include <vector>

#include "mixture/family/factors.hpp"
#include "mixture/gaussians.hpp"

namespace polyad::mixture {

/// What a mixture says about a block of rows. Its arrays live in the workspace.
template <class T>
struct Posterior {
  Lines<T> responsibilities;  ///< [components, width], times the row's weight.
  T* log_densities;           ///< [width], without Density::offset(), so that f32 rounds them less.
  double* counts;             ///< [components]: the sum of each one's responsibilities.
  /// [components, gaps]: the expected value of each missing cell, given its row's other cells.
  Lines<double> gap_means;
  /// [components, width], if there are gaps: the log density of a row's gaps at those values.
  Lines<double> gap_log_peaks;
  /// [components, width], for Student's t: how much each row counts towards a mean and covariance.
  Lines<T> precisions = {};
  /// [components * rank, width], for the factor type: each Woodbury::projection times the rows.
  Lines<T> projections = {};
};

class Density {
 public:
  /// The model must outlive this. `with_gaps` prepares for blocks that have missing cells.
  Density(const Gaussians& model, bool with_gaps);

  /// The block and the workspace may be on a device, if the block has no gaps.
  template <class T>
  Posterior<T> posterior(const Block& block, Workspace& workspace) const;

  /// False if some component is so narrow that f32 would blur it.
  bool suits_f32() const { return suits_f32_; }
  /// What must be added to a posterior's log densities: the largest of the constants.
  double offset() const { return offset_; }
  /// True if the covariance is tied and there are no gaps, so that the components share its work.
  bool shares_covariance() const { return shares_covariance_; }
  /// The inverse of a dense covariance. It is empty unless `with_gaps` was given.
  const Matrix& precision(Index j) const { return precisions_[j]; }
  const Woodbury& woodbury(Index j) const { return woodburies_[j]; }
  /// [gaps, gaps]: the covariance of one row's missing cells under component j, given the others.
  Matrix gap_covariance(Index j, std::span<const Gap> gaps) const;

  /// The leading terms of the work, for the profiler. What missing cells add is left out.
  Index distance_flops_per_row() const;
  Index flops_per_row() const { return distance_flops_per_row() + 7 * model_->count(); }

 private:
  // What the kernels read. It depends on the covariances:
  //
  //             factors                                     shifts [components, columns]
  //   diagonal  [components, columns, 2]: W_j and W_j m_j   none
  //   dense     [components, columns, columns]: W_j         W_j m_j
  //   shared    [columns, columns]: W                       -2 W' W m_j
  //   factor    as for diagonal                             [components, rank, 2]: 1 and B_j m_j
  template <class T>
  struct Coefficients {
    PoolVector<T> constants;  // [components], less offset().
    PoolVector<T> factors;
    PoolVector<T> shifts;
    PoolVector<T> projections;  // [components, rank, columns]: B_j, for the factor type.
    PoolVector<T> offsets;      // [components]: what the distances lack, for Student's t.
  };

  // Each fills in the factors and shifts, and returns the covariances' part of the constants.
  Values prepare_diagonal();
  Values prepare_dense(bool with_gaps);
  Values prepare_shared();
  Values prepare_factors();
  // Each writes the distances [components, width] where the responsibilities will be.
  template <class T>
  void diagonal_distances(const Block& block, Posterior<T>& result, Workspace& workspace) const;
  template <class T>
  void dense_distances(const Block& block, Posterior<T>& result, Workspace& workspace) const;
  template <class T>
  void shared_distances(const Block& block, Posterior<T>& result, Workspace& workspace) const;
  template <class T>
  void factor_distances(const Block& block, Posterior<T>& result, Workspace& workspace) const;
  template <class T>
  void apply_heavy_tails(const Block& block, Posterior<T>& result, Workspace& workspace) const;

  const Gaussians* model_;
  bool shares_covariance_;
  bool suits_f32_ = true;
  double offset_ = 0;
  std::tuple<Coefficients<float>, Coefficients<double>> coefficients_;
  std::vector<Matrix> precisions_;
  std::vector<Woodbury> woodburies_;
  Matrix log_variances_;  // [components, columns], if diagonal.
};

}  // namespace polyad::mixture
