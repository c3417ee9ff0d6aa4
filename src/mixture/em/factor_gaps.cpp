#include "mixture/em/factor_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace polyad::mixture {

template <class T>
FactorGaps<T>::FactorGaps(const Block& block, Workspace& workspace, Index rank)
    : block_(&block), rank_(rank) {
  if (block.gaps().empty()) return;
  const Lines<const T> x = block.lines<T>();
  loadings_ = workspace.take<double>(x.count * rank);
  scaled_ = workspace.take<double>(x.count * rank);
  root_ = workspace.take<double>(rank * rank);
  solution_ = workspace.take<double>(rank);
  deviations_ = workspace.take<double>(x.count * x.width);
  evidence_ = workspace.take<double>(rank * x.width);
}

template <class T>
void FactorGaps<T>::lay_out(const Component& component) {
  for (Index c = 0; c < component.loadings.columns(); ++c) {
    for (Index i = 0; i < rank_; ++i) {
      loadings_[c * rank_ + i] = component.loadings(i, c);
      scaled_[c * rank_ + i] = component.loadings(i, c) / component.variance(c);
    }
  }
}

template <class T>
double FactorGaps<T>::factorize(const Woodbury& woodbury, std::span<const Gap> gaps) {
  std::ranges::copy(woodbury.inner.values(), root_);
  for (const Gap& gap : gaps) {
    const double* const scaled = scaled_ + gap.column * rank_;
    for (Index i = 0; i < rank_; ++i) {
      const double loading = loadings_[gap.column * rank_ + i];
#pragma omp simd
      for (Index b = 0; b <= i; ++b) root_[i * rank_ + b] -= loading * scaled[b];
    }
  }
  double log_determinant = 0;
  for (Index i = 0; i < rank_; ++i) {
    double* const row = root_ + i * rank_;
    for (Index b = 0; b <= i; ++b) {
      for (Index a = 0; a < b; ++a) row[b] -= row[a] * root_[b * rank_ + a];
      if (b < i) row[b] *= root_[b * rank_ + b];
    }
    const double pivot = std::max(row[i], 1.0);  // Only rounding can take it lower.
    row[i] = 1 / std::sqrt(pivot);
    log_determinant += std::log(pivot);
  }
  return log_determinant;
}

template <class T>
void FactorGaps<T>::solve(double* vector) const {
  for (Index i = 0; i < rank_; ++i) {
    for (Index b = 0; b < i; ++b) vector[i] -= root_[i * rank_ + b] * vector[b];
    vector[i] *= root_[i * rank_ + i];
  }
  for (Index i = rank_ - 1; i >= 0; --i) {
    vector[i] *= root_[i * rank_ + i];
    for (Index b = 0; b < i; ++b) vector[b] -= root_[i * rank_ + b] * vector[i];
  }
}

template <class T>
void FactorGaps<T>::infer(const Component& component, const Woodbury& woodbury, double* gap_means,
                          double* log_peaks) {
  if (block_->gaps().empty()) return;
  lay_out(component);
  // The evidence is F_o inverse(D_o) (x_o - mean_o), for all rows in one product.
  const Lines<const T> x = block_->lines<T>();
  for (Index c = 0; c < x.count; ++c) {
    const double mean = component.mean[c];
    const double precision = 1 / component.variance(c);
#pragma omp simd
    for (Index i = c * x.width; i < (c + 1) * x.width; ++i) {
      deviations_[i] = (x.data[i] - mean) * precision;
    }
  }
  for (const Gap& gap : block_->gaps()) deviations_[gap.column * x.width + gap.row] = 0;
  product_kernels<double>().combine(component.loadings.values().data(),
                                    {deviations_, x.count, x.width}, {evidence_, rank_, x.width});
  double* const log_variances = deviations_;  // Those are no longer needed.
  for (Index c = 0; c < x.count; ++c) log_variances[c] = std::log(component.variance(c));

  for_each_incomplete_row(block_->gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    double log_determinant = woodbury.log_determinant - factorize(woodbury, gaps);
    for (Index i = 0; i < rank_; ++i) solution_[i] = evidence_[i * x.width + row];
    solve(solution_);
    for (const Gap& gap : gaps) {
      *gap_means++ =
          component.mean[gap.column] +
          dot(std::span(loadings_ + gap.column * rank_, rank_), std::span(solution_, rank_));
      log_determinant += log_variances[gap.column] + log_two_pi;
    }
    log_peaks[row] = -log_determinant / 2;
  });
}

// The missing cells have the covariance C = D_m + F_m' inverse(M_o) F_m. The cross moment needs
// B_m C, which works out as L' inverse(M_o) F_m. All rows share the factor L', so it comes last.
template <class T>
void FactorGaps<T>::add_statistics(const Component& component, const Woodbury& woodbury,
                                   const Sums& sums) {
  lay_out(component);
  const Index size = component.loadings.columns();
  const double* gap_mean = sums.gap_means;
  Matrix uncertainty(size, rank_);
  for_each_incomplete_row(block_->gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    const double* const means = std::exchange(gap_mean, gap_mean + gaps.size());
    const double weight = sums.responsibilities[row];
    if (weight == 0) return;
    factorize(woodbury, gaps);
    for (Index a = 0; a < std::ssize(gaps); ++a) {
      const Index c = gaps[a].column;
      const std::span<const double> loadings(loadings_ + c * rank_, rank_);
      std::ranges::copy(loadings, solution_);
      solve(solution_);
      add_scaled(uncertainty.row(c), weight, std::span(solution_, rank_));
      for (Index i = 0; i < rank_; ++i) {
        sums.cross[i * size + c] += sums.projections[i * block_->width() + row] * means[a];
      }
      sums.second[c] += weight * dot(loadings, std::span(solution_, rank_));
    }
  });
  const Matrix root = product(woodbury.whitening, woodbury.inner);  // L'
  add_scaled(std::span(sums.cross, rank_ * size), 1,
             product(root, transposed(uncertainty)).values());
}

template class FactorGaps<float>;
template class FactorGaps<double>;

Matrix factor_gap_covariance(const Component& component, const Woodbury& woodbury,
                             std::span<const Gap> gaps) {
  Matrix missing(std::ssize(gaps), component.loadings.rows());
  Matrix inner = woodbury.inner;
  for (Index a = 0; a < missing.rows(); ++a) {
    for (Index i = 0; i < missing.columns(); ++i)
      missing(a, i) = component.loadings(i, gaps[a].column);
    add_outer(inner, -1 / component.variance(gaps[a].column), missing.row(a), missing.row(a));
  }
  const Matrix half = product(missing, transposed(inverse_root(std::move(inner))));
  return product(half, transposed(half));
}

}  // namespace polyad::mixture
