// Missing cells under a dense covariance.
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
  FilledBlock(const Block& block, Workspace& workspace);

  /// Writes each gap's expected value, and for each row the log of its gaps' peak density.
  void infer(std::span<const double> mean, const Matrix& precision, double* fills, double* peaks);
  /// The block's lines with these values in the gaps. Valid until the next call.
  Lines<const T> with(const double* fills);
  /// Adds the covariance of each row's gaps, times its weight, up to the diagonal of `second`.
  void add_uncertainty(const Matrix& precision, const T* weights, double* second, Index stride);

 private:
  /// Factorises P_mm for one row's gaps. Returns the log of its determinant.
  double factorize(std::span<const Gap> gaps, const Matrix& precision);
  /// Multiplies `solution_` by the inverse of that matrix.
  void solve(Index size);

  const Block* block_;
  T* filled_ = nullptr;
  double* factor_ = nullptr;
  double* solution_ = nullptr;
  double* deviations_ = nullptr;
};

/// Calls body(gaps) with the gaps of each row that has some.
template <class Body>
void for_each_incomplete_row(std::span<const Gap> gaps, const Body& body) {
  for (std::size_t first = 0, last = 0; first < gaps.size(); first = last) {
    while (last < gaps.size() && gaps[last].row == gaps[first].row) ++last;
    body(gaps.subspan(first, last - first));
  }
}

}  // namespace polyad::mixture
