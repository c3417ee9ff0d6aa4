// Gaps, which are missing cells, under a dense covariance.
//
// With precision P, the missing cells m of a row, given its observed cells o, are Gaussian with
// covariance inverse(P_mm) and mean  mean_m - inverse(P_mm) P_mo (x_o - mean_o). So only a matrix
// as large as the row's gaps is factorised, and the filled row goes through the usual kernels.
#pragma once

#include <span>

#include "mixture/rows/block.hpp"

namespace polyad::mixture {

/// A block whose gaps are filled in for one component after another.
template <class T>
class FilledBlock {
 public:
  /// Only with() may be called on rows that have more than `most_gaps` gaps.
  FilledBlock(const Block& block, Workspace& workspace, Index most_gaps);

  /// mean [columns], precision [columns, columns] -> gap_means [gaps], log_peaks [rows]
  /// Finds each gap's expected value, and the log density of each row's gaps at those values.
  void infer(std::span<const double> mean, const Matrix& precision, double* gap_means,
             double* log_peaks);
  /// gap_means [gaps] -> the block [columns, width] with those values in its gaps
  /// The result is valid until the next call.
  Lines<const T> with(const double* gap_means);
  /// precision [columns, columns], weights [rows] -> second [columns, stride], up to its diagonal
  /// Adds the covariance of each row's gaps, times its weight. The expected x x' includes it.
  void add_gap_covariance(const Matrix& precision, const T* weights, double* second, Index stride);

 private:
  /// Factorises P_mm for one row's gaps. Returns the log of its determinant.
  double factorize(std::span<const Gap> gaps, const Matrix& precision);
  /// Multiplies `solution_` by the inverse of that matrix.
  void solve(Index size);

  const Block* block_;
  T* filled_ = nullptr;           // [columns, width]
  double* factor_ = nullptr;      // [gaps of a row, gaps of a row]
  double* solution_ = nullptr;    // [gaps of a row]
  double* deviations_ = nullptr;  // [columns]
};

}  // namespace polyad::mixture
