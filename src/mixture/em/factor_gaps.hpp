// Missing cells under a factor covariance, in the notation of family/factors.hpp.
//
// Given a row's observed cells o, its factors are Gaussian with the precision
// M_o = I + F_o inverse(D_o) F_o'. The missing cells m follow from the factors. So only a matrix
// [rank, rank] is factorised, however many cells are missing.
#pragma once

#include <span>

#include "mixture/family/factors.hpp"

namespace polyad::mixture {

template <class T>
class FactorGaps {
 public:
  FactorGaps(const Block& block, Workspace& workspace, Index rank);

  /// As FilledBlock::infer().
  void infer(const Component& component, const Woodbury& woodbury, double* gap_means,
             double* log_peaks);

  struct Sums {
    const T* responsibilities;  ///< [width]
    const T* projections;       ///< [rank, width]: B x, times each row's weight in the sums.
    const double* gap_means;    ///< [gaps]
    double* second;             ///< [columns]
    double* cross;              ///< [rank, columns]
  };
  /// Adds what one component's sums lack after the kernels have read zeros in the gaps, and the
  /// diagonal statistics have been completed as if there were no factors.
  void add_statistics(const Component& component, const Woodbury& woodbury, const Sums& sums);

 private:
  void lay_out(const Component& component);
  /// Finds the Cholesky factor of M_o. Returns the log of the determinant of M_o.
  double factorize(const Woodbury& woodbury, std::span<const Gap> gaps);
  /// Multiplies a vector [rank] by the inverse of M_o.
  void solve(double* vector) const;

  const Block* block_;
  Index rank_;
  double* loadings_ = nullptr;    // F' [columns, rank]
  double* scaled_ = nullptr;      // inverse(D) F' [columns, rank]
  double* root_ = nullptr;        // [rank, rank], with its diagonal inverted.
  double* solution_ = nullptr;    // [rank]
  double* deviations_ = nullptr;  // [columns, width]
  double* evidence_ = nullptr;    // [rank, width]
};

/// [gaps, gaps]: what the uncertain factors add to the covariance of one row's missing cells.
Matrix factor_gap_covariance(const Component& component, const Woodbury& woodbury,
                             std::span<const Gap> gaps);

}  // namespace polyad::mixture
