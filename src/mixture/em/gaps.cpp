#include "mixture/em/gaps.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/gaussians.hpp"

namespace polyad::mixture {

template <class T>
FilledBlock<T>::FilledBlock(const Block& block, Workspace& workspace, Index most_gaps)
    : block_(&block) {
  if (block.gaps().empty()) return;
  const Lines<const T> x = block.lines<T>();
  filled_ = workspace.take<T>(x.count * x.width);
  factor_ = workspace.take<double>(most_gaps * most_gaps);
  solution_ = workspace.take<double>(x.count);
  deviations_ = workspace.take<double>(x.count);
  std::copy_n(x.data, x.count * x.width, filled_);
}

// The factorisation is L D L', stored as L with the inverse of D on its diagonal. Most rows have
// only one or two gaps, which is too small a matrix to repay a call to LAPACK.
template <class T>
double FilledBlock<T>::factorize(std::span<const Gap> gaps, const Matrix& precision) {
  const Index size = std::ssize(gaps);
  double log_determinant = 0;
  for (Index i = 0; i < size; ++i) {
    double* const row = factor_ + i * size;
    for (Index j = 0; j < i; ++j) {
      row[j] = precision(gaps[i].column, gaps[j].column);
      for (Index k = 0; k < j; ++k) row[j] -= row[k] * factor_[j * size + k];
    }
    const double diagonal = precision(gaps[i].column, gaps[i].column);
    double pivot = diagonal;
    for (Index j = 0; j < i; ++j) {
      const double entry = row[j] * factor_[j * size + j];
      pivot -= entry * row[j];
      row[j] = entry;
    }
    pivot = std::max(pivot, 1e-15 * diagonal);  // Rounding must not take it to zero or below.
    row[i] = 1 / pivot;
    log_determinant += std::log(pivot);
  }
  return log_determinant;
}

template <class T>
void FilledBlock<T>::solve(Index size) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) solution_[i] -= factor_[i * size + j] * solution_[j];
  }
  for (Index i = size - 1; i >= 0; --i) {
    solution_[i] *= factor_[i * size + i];
    for (Index j = i + 1; j < size; ++j) solution_[i] -= factor_[j * size + i] * solution_[j];
  }
}

template <class T>
void FilledBlock<T>::infer(std::span<const double> mean, const Matrix& precision, double* gap_means,
                           double* log_peaks) {
  const Lines<const T> x = block_->lines<T>();
  const std::span deviations(deviations_, x.count);
  for_each_incomplete_row(block_->gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    const Index size = std::ssize(gaps);
    for (Index c = 0; c < x.count; ++c) deviations[c] = line(x, c)[row] - mean[c];
    for (const Gap& gap : gaps) deviations[gap.column] = 0;
    for (Index i = 0; i < size; ++i) solution_[i] = dot(precision.row(gaps[i].column), deviations);
    log_peaks[row] = (factorize(gaps, precision) - static_cast<double>(size) * log_two_pi) / 2;
    solve(size);
    for (Index i = 0; i < size; ++i) *gap_means++ = mean[gaps[i].column] - solution_[i];
  });
}

template <class T>
Lines<const T> FilledBlock<T>::with(const double* gap_means) {
  const Lines<const T> x = block_->lines<T>();
  if (filled_ == nullptr) return x;
  for (const Gap& gap : block_->gaps()) {
    filled_[gap.column * x.width + gap.row] = static_cast<T>(*gap_means++);
  }
  return {filled_, x.count, x.width};
}

template <class T>
void FilledBlock<T>::add_gap_covariance(const Matrix& precision, const T* weights, double* second,
                                        Index stride) {
  for_each_incomplete_row(block_->gaps(), [&](std::span<const Gap> gaps) {
    const double weight = weights[gaps.front().row];
    const Index size = std::ssize(gaps);
    if (weight == 0) return;
    factorize(gaps, precision);
    for (Index i = 0; i < size; ++i) {
      std::fill_n(solution_, size, 0.0);
      solution_[i] = weight;
      solve(size);
      for (Index j = 0; j <= i; ++j)
        second[gaps[i].column * stride + gaps[j].column] += solution_[j];
    }
  });
}

template class FilledBlock<float>;
template class FilledBlock<double>;

}  // namespace polyad::mixture
