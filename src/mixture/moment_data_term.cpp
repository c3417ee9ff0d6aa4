// <x^d, T_j> is the d-th moment of the scalar x'Y, with Y drawn from component j. That scalar is
// Gaussian with mean a = x' mean and variance b = x' S x, so a three-term recurrence gives it:
//
//   P_k = a P_(k-1) + (k - 1) b P_(k-2)      dP_d/da = d P_(d-1)      dP_d/db = C(d, 2) P_(d-2)
#include <algorithm>

#include "core/watch.hpp"
#include "mixture/moment_terms.hpp"

namespace polyad::mixture {
namespace {

enum class Spread { none, diagonal, dense };

// One pass over the rows. Its sums are, for each component, those of P_d and P_(d-2); then those
// of P_(d-1) x; then those of P_(d-2) x^2, or of P_(d-2) x x'.
template <class T>
class Contraction {
 public:
  Contraction(const MomentPoint& point, const MomentOptions& options, double unit, Spread spread)
      : point_(point),
        options_(options),
        spread_(spread),
        count_(point.means.rows()),
        size_(point.means.columns()),
        means_(converted<T>(point.means.values(), unit)),
        covariances_(converted<T>(point.covariances.values(), unit * unit)) {}

  Index means_start() const { return 2 * count_; }
  Index covariances_start() const { return means_start() + point_.means.size(); }
  Index sum_count() const {
    return covariances_start() + (spread_ == Spread::none ? 0 : point_.covariances.size());
  }

  // `row_gradient` may be null. `factor` is -2 / the number of rows.
  void add(const Visit& visit, T* row_gradient, double factor) const {
    const Lines<const T> x = visit.block.lines<T>();
    const Lines<T> a = visit.workspace.take_lines<T>(count_, x.width);
    const Lines<T> b = visit.workspace.take_lines<T>(count_, x.width);
    const Lines<T> scratch = visit.workspace.take_lines<T>(size_, x.width);
    if (spread_ == Spread::diagonal) {
      kernels_.square(x, scratch.data);
      kernels_.combine(covariances_.data(), readable(scratch), b);
    } else if (spread_ == Spread::dense) {
      quadratic_forms(x, scratch, b);
    }
    kernels_.combine(means_.data(), x, a);
    for (Index j = 0; j < count_; ++j) {
      kernels_.recurrence({options_.order, x.width, line(a, j),
                           spread_ == Spread::none ? nullptr : line(b, j),
                           static_cast<T>(options_.augmentation * options_.augmentation),
                           static_cast<T>(point_.offsets.empty() ? 0 : point_.offsets[j]),
                           visit.block.weights<T>(), &visit.sums[2 * j]});
    }
    kernels_.correlate(readable(a), x, &visit.sums[means_start()]);
    if (spread_ == Spread::diagonal) {
      kernels_.correlate(readable(b), readable(scratch), &visit.sums[covariances_start()]);
    } else if (spread_ == Spread::dense) {
      add_outer_products(x, b, scratch, &visit.sums[covariances_start()]);
    }
    if (row_gradient != nullptr) write_row_gradient(visit, a, b, factor, row_gradient);
  }

 private:
  // out = S_j x
  void apply_covariance(Index j, Lines<const T> x, Lines<T> out) const {
    if (spread_ == Spread::dense) return kernels_.combine(&covariances_[j * size_ * size_], x, out);
    for (Index c = 0; c < size_; ++c) {
      const T variance = covariances_[j * size_ + c];
#pragma omp simd
      for (Index row = 0; row < x.width; ++row) line(out, c)[row] = variance * line(x, c)[row];
    }
  }

  void quadratic_forms(Lines<const T> x, Lines<T> scratch, Lines<T> b) const {
    std::fill_n(b.data, count_ * x.width, T{0});
    for (Index j = 0; j < count_; ++j) {
      apply_covariance(j, x, scratch);
      for (Index c = 0; c < size_; ++c) {
#pragma omp simd
        for (Index row = 0; row < x.width; ++row) {
          line(b, j)[row] += line(x, c)[row] * line(scratch, c)[row];
        }
      }
    }
  }

  void add_outer_products(Lines<const T> x, Lines<T> factors, Lines<T> scratch,
                          double* sums) const {
    for (Index j = 0; j < count_; ++j) {
      for (Index c = 0; c < size_; ++c) {
#pragma omp simd
        for (Index row = 0; row < x.width; ++row) {
          line(scratch, c)[row] = line(factors, j)[row] * line(x, c)[row];
        }
      }
      kernels_.correlate(readable(scratch), x, sums + j * size_ * size_);
    }
  }

  // factor sum_j w_j (d P_(d-1) mean_j + d (d - 1) P_(d-2) S_j x)
  void write_row_gradient(const Visit& visit, Lines<T> a, Lines<T> b, double factor, T* out) const {
    const Lines<const T> x = visit.block.lines<T>();
    const Lines<T> total = visit.workspace.take_lines<T>(size_, x.width);
    const Lines<T> pulled = visit.workspace.take_lines<T>(size_, x.width);
    T* const pulls = visit.workspace.take<T>(size_ * count_);
    const double order = options_.order;
    for (Index j = 0; j < count_; ++j) {
      for (Index c = 0; c < size_; ++c) {
        pulls[c * count_ + j] =
            static_cast<T>(factor * order * point_.weights[j] * means_[j * size_ + c]);
      }
    }
    kernels_.combine(pulls, readable(a), total);
    for (Index j = 0; j < count_ && spread_ != Spread::none; ++j) {
      const auto weight = static_cast<T>(factor * order * (order - 1) * point_.weights[j]);
      apply_covariance(j, x, pulled);
      for (Index c = 0; c < size_; ++c) {
#pragma omp simd
        for (Index row = 0; row < x.width; ++row) {
          line(total, c)[row] += weight * line(b, j)[row] * line(pulled, c)[row];
        }
      }
    }
    for (Index row = 0; row < visit.block.rows(); ++row) {
      for (Index c = 0; c < size_; ++c)
        out[(visit.first_row + row) * size_ + c] = line(total, c)[row];
    }
  }

  const MixtureKernels<T>& kernels_ = mixture_kernels<T>();
  const MomentPoint& point_;
  const MomentOptions& options_;
  Spread spread_;
  Index count_;
  Index size_;
  PoolVector<T> means_;
  PoolVector<T> covariances_;
};

DType type_for(bool narrow) { return narrow ? DType::f32 : DType::f64; }

}  // namespace

DataMoment::DataMoment(const Rows& rows, const MomentOptions& options, double unit)
    : rows_(&rows), options_(options), unit_(unit) {
  check_options(options);
}

// Given the choice, high powers are taken in f64, as an outlier's could overflow f32.
bool DataMoment::is_narrow() const {
  constexpr int highest_narrow_order = 6;
  return rows_->precision() == Precision::f32 ||
         (rows_->precision() == Precision::both && options_.order <= highest_narrow_order);
}

void DataMoment::prepare_for_reuse() {
  const Index size = columns();
  if (options_.order != 3 || 2 * size > rows_->count()) return;
  with_real_type(type_for(is_narrow()), [&]<class T>(T) {
    const Values sums = rows_->sum((size + 1) * size, [&](const Visit& visit) {
      const Lines<const T> x = visit.block.lines<T>();
      const T* const weights = visit.block.weights<T>();
      const Lines<T> squares = visit.workspace.take_lines<T>(size, x.width);
      const Lines<T> weighted = visit.workspace.take_lines<T>(size + 1, x.width);
      for (Index c = 0; c <= size; ++c) {
        for (Index row = 0; row < x.width; ++row) {
          line(weighted, c)[row] = weights[row] * (c < size ? line(x, c)[row] * T(unit_) : 1);
        }
      }
      mixture_kernels<T>().square(x, squares.data);
      mixture_kernels<T>().correlate(readable(weighted), readable(squares), visit.sums.data());
    });
    cross_moments_ = Matrix(size + 1, size);
    add_scaled(cross_moments_.values(), unit_ * unit_ / rows_->weight(), sums);
  });
}

// P_3 = a^3 + 3 a b, and the mean of a b is bilinear in the parameters, so it needs no pass.
double DataMoment::add_third_order_shortcut(const MomentPoint& point, MomentPoint& gradient) const {
  const Index size = columns();
  Matrix augmented(point.means.rows(), size + 1, options_.augmentation * options_.augmentation);
  for (Index j = 0; j < augmented.rows(); ++j) {
    std::ranges::copy(point.means.row(j), augmented.row(j).begin());
  }
  const Matrix by_variances = product(augmented, cross_moments_);
  const Matrix by_means = product(point.covariances, transposed(cross_moments_));
  double term = 0;
  for (Index j = 0; j < augmented.rows(); ++j) {
    const double by_weight = -6 * dot(by_variances.row(j), point.covariances.row(j));
    term += point.weights[j] * by_weight;
    gradient.weights[j] += by_weight;
    add_scaled(gradient.means.row(j), -6 * point.weights[j], by_means.row(j));
    add_scaled(gradient.covariances.row(j), -6 * point.weights[j], by_variances.row(j));
  }
  return term;
}

double DataMoment::add_term(const MomentPoint& point, MomentPoint& gradient,
                            Tensor row_gradient) const {
  const Index spread_size = point.covariances.columns();
  const bool shortcut = cross_moments_.size() > 0 && spread_size > 0 && !point.dense;
  const Spread spread = spread_size == 0 || shortcut ? Spread::none
                        : point.dense                ? Spread::dense
                                                     : Spread::diagonal;
  const double factor = -2 / rows_->weight();
  const double order = options_.order;
  // Each parameter meets each row in one multiply-add for the value, and one for the gradient.
  count_flops(rows_->count(), point.means.rows(),
              4 * (columns() + (spread == Spread::none ? 0 : spread_size) + options_.order));
  double term = shortcut ? add_third_order_shortcut(point, gradient) : 0;
  with_real_type(type_for(is_narrow()), [&]<class T>(T) {
    const Contraction<T> pass(point, options_, unit_, spread);
    T* const out = row_gradient.defined() ? row_gradient.mutable_values<T>().data() : nullptr;
    const Values totals =
        rows_->sum(pass.sum_count(), [&](const Visit& visit) { pass.add(visit, out, factor); });
    const std::span sums(totals);
    for (Index j = 0; j < point.means.rows(); ++j) {
      const double by_a = factor * point.weights[j] * order;
      const double by_b = by_a * (order - 1) / 2;
      term += factor * point.weights[j] * sums[2 * j];
      gradient.weights[j] += factor * sums[2 * j];
      if (!point.offsets.empty()) gradient.offsets[j] += by_b * sums[2 * j + 1];
      add_scaled(gradient.means.row(j), by_a * unit_,
                 sums.subspan(pass.means_start() + j * columns()));
      if (spread == Spread::none) continue;
      add_scaled(gradient.covariances.row(j), by_b * unit_ * unit_,
                 sums.subspan(pass.covariances_start() + j * spread_size));
    }
  });
  return term;
}

}  // namespace polyad::mixture
