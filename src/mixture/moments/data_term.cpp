// The data term, -2 sum_j w_j <E, T_j>, where <E, T_j> is the mean over the rows of <x^d, T_j>.
//
// <x^d, T_j> is the d-th moment of the scalar x'Y, with Y drawn from component j. That scalar is
// Gaussian with mean a = x' mean and variance b = x' S x, so a three-term recurrence gives it:
//
//   P_k = a P_(k-1) + (k - 1) b P_(k-2)      dP_d/da = d P_(d-1)      dP_d/db = C(d, 2) P_(d-2)
#include <algorithm>

#include "autograd/state.hpp"
#include "core/watch.hpp"
#include "mixture/moments/moment_terms.hpp"

namespace polyad::mixture {
namespace {

// Which covariances a pass has to apply.
enum class Form { none, diagonal, dense };

// One pass over the rows. Its sums are, in order:
//
//   P_d and P_(d-2)                [components, 2]
//   P_(d-1) x                      [components, columns]
//   P_(d-2) x^2, or P_(d-2) x x'   [components, columns], or [components, columns, columns]
template <class T>
class DataPass {
 public:
  DataPass(const MomentPoint& point, const MomentOptions& options, double unit, Form form)
      : point_(point),
        options_(options),
        form_(form),
        count_(point.means.rows()),
        size_(point.means.columns()),
        means_(converted<T>(point.means.values(), unit)),
        covariances_(converted<T>(point.covariances.values(), unit * unit)),
        offsets_(point.offsets.empty() ? PoolVector<T>(count_) : converted<T>(point.offsets)) {}

  Index means_start() const { return 2 * count_; }
  Index covariances_start() const { return means_start() + point_.means.size(); }
  Index sum_count() const {
    return covariances_start() + (form_ == Form::none ? 0 : point_.covariances.size());
  }

  // Makes add() write the rows' gradient to out [rows, columns] too. `factor` is -2 / the number of
  // rows.
  void write_row_gradient_to(T* out, double factor) {
    row_gradient_ = out;
    factor_ = factor;
    mean_factors_.resize(size_ * count_);
    for (Index j = 0; j < count_; ++j) {
      for (Index c = 0; c < size_; ++c) {
        mean_factors_[c * count_ + j] =
            static_cast<T>(factor * options_.order * point_.weights[j] * means_[j * size_ + c]);
      }
    }
  }

  void add(const Visit& visit) const {
    Workspace& workspace = visit.workspace;
    const ProductKernels<T>& kernels = workspace.product_kernels<T>();
    const Lines<const T> x = visit.block.lines<T>();
    const Lines<T> a = workspace.take_lines<T>(count_, x.width);
    const Lines<T> b = workspace.take_lines<T>(count_, x.width);
    const Lines<T> scratch = workspace.take_lines<T>(size_, x.width);

    // b = x' S_j x and a = x' mean_j: [components, width] each
    if (form_ == Form::diagonal) {
      kernels.square(x, scratch.data);
      kernels.combine(workspace.parameters(covariances_), readable(scratch), b);
    }
    for (Index j = 0; j < count_ && form_ == Form::dense; ++j) {
      apply_covariance(j, x, scratch, workspace);
      workspace.line_kernels<T>().dot(x, scratch.data, line(b, j));
    }
    kernels.combine(workspace.parameters(means_), x, a);

    // This sums P_d and P_(d-2), and leaves P_(d-1) in a and P_(d-2) in b.
    workspace.moment_kernels<T>().recurrence(
        {options_.order, a, form_ == Form::none ? nullptr : b.data,
         static_cast<T>(options_.augmentation * options_.augmentation),
         workspace.parameters(offsets_), visit.block.weights<T>(), visit.sums.data()});

    // The chain rule takes those to the gradients of the means and the covariances.
    kernels.correlate(readable(a), x, &visit.sums[means_start()]);
    if (form_ == Form::diagonal) {
      kernels.correlate(readable(b), readable(scratch), &visit.sums[covariances_start()]);
    }
    for (Index j = 0; j < count_ && form_ == Form::dense; ++j) {
      kernels.weigh(line(b, j), x, scratch.data);
      kernels.correlate(readable(scratch), x, &visit.sums[covariances_start() + j * size_ * size_]);
    }
    if (row_gradient_ != nullptr) write_row_gradient(visit, a, b);
  }

 private:
  // x [columns, width] -> out [columns, width] = S_j x
  void apply_covariance(Index j, Lines<const T> x, Lines<T> out, Workspace& workspace) const {
    const T* const covariance =
        workspace.parameters(covariances_) + j * point_.covariances.columns();
    if (form_ == Form::dense) return workspace.product_kernels<T>().combine(covariance, x, out);
    workspace.line_kernels<T>().scale(covariance, x, out.data);
  }

  // A row's gradient is factor sum_j w_j (d P_(d-1) mean_j + d (d - 1) P_(d-2) S_j x).
  // a and b [components, width] hold P_(d-1) and P_(d-2).
  void write_row_gradient(const Visit& visit, Lines<T> a, Lines<T> b) const {
    Workspace& workspace = visit.workspace;
    const Lines<const T> x = visit.block.lines<T>();
    const Lines<T> total = workspace.take_lines<T>(size_, x.width);
    const Lines<T> transformed = workspace.take_lines<T>(size_, x.width);
    const double order = options_.order;
    workspace.product_kernels<T>().combine(workspace.parameters(mean_factors_), readable(a), total);
    for (Index j = 0; j < count_ && form_ != Form::none; ++j) {
      const auto weight = static_cast<T>(factor_ * order * (order - 1) * point_.weights[j]);
      apply_covariance(j, x, transformed, workspace);
      workspace.line_kernels<T>().add_weighed(weight, line(b, j), readable(transformed),
                                              total.data);
    }
    workspace.line_kernels<T>().to_rows(readable(total), visit.block.rows(),
                                        row_gradient_ + visit.first_row * size_);
  }

  const MomentPoint& point_;
  const MomentOptions& options_;
  Form form_;
  Index count_;
  Index size_;
  PoolVector<T> means_;        // [components, columns]
  PoolVector<T> covariances_;  // As in MomentPoint.
  PoolVector<T> offsets_;      // [components]
  T* row_gradient_ = nullptr;
  double factor_ = 0;
  // [columns, components]: what multiplies P_(d-1) in a row's gradient.
  PoolVector<T> mean_factors_;
};

}  // namespace

DataMoment::DataMoment(const Rows& rows, const MomentOptions& options, double unit)
    : rows_(&rows), options_(options), unit_(unit) {
  check_options(options);
}

// If the rows are held in both types, high powers are taken in f64, as an outlier's could overflow
// f32.
DType DataMoment::dtype() const {
  constexpr int highest_f32_order = 6;
  const bool use_f32 =
      rows_->stored_types() == StoredTypes::f32 ||
      (rows_->stored_types() == StoredTypes::both && options_.order <= highest_f32_order);
  return use_f32 ? DType::f32 : DType::f64;
}

void DataMoment::prepare_for_reuse() {
  const Index size = columns();
  if (options_.order != 3 || 2 * size > rows_->count()) return;
  with_real_type(dtype(), [&]<class T>(T) {
    const PoolVector<T> units(size, T(unit_));
    const Values sums = rows_->sum_anywhere((size + 1) * size, dtype(), [&](const Visit& visit) {
      Workspace& workspace = visit.workspace;
      const Lines<const T> x = visit.block.lines<T>();
      const T* const weights = visit.block.weights<T>();
      const Lines<T> squares = workspace.take_lines<T>(size, x.width);
      const Lines<T> weighted = workspace.take_lines<T>(size + 1, x.width);
      workspace.line_kernels<T>().scale(workspace.parameters(units), x, weighted.data);
      workspace.product_kernels<T>().weigh(weights, {weighted.data, size, x.width}, weighted.data);
      workspace.line_kernels<T>().clear(line(weighted, size), x.width);
      workspace.line_kernels<T>().add(weights, {line(weighted, size), 1, x.width});
      workspace.product_kernels<T>().square(x, squares.data);
      workspace.product_kernels<T>().correlate(readable(weighted), readable(squares),
                                               visit.sums.data());
    });
    cross_moments_ = Matrix(size + 1, size);
    add_scaled(cross_moments_.values(), unit_ * unit_ / rows_->weight(), sums);
  });
}

// P_3 = a^3 + 3 a b, and the mean of a b is bilinear in the parameters, so it follows from
// cross_moments_ without a pass over the rows. This adds that part.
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
  const Index covariance_size = point.covariances.columns();
  const bool shortcut = cross_moments_.size() > 0 && covariance_size > 0 && !point.dense;
  const Form form = covariance_size == 0 || shortcut ? Form::none
                    : point.dense                    ? Form::dense
                                                     : Form::diagonal;
  const double factor = -2 / rows_->weight();
  const double order = options_.order;
  // Each parameter meets each row in one multiply-add for the value, and one for the gradient.
  count_flops(rows_->count(), point.means.rows(),
              4 * (columns() + (form == Form::none ? 0 : covariance_size) + options_.order));
  double term = shortcut ? add_third_order_shortcut(point, gradient) : 0;
  with_real_type(dtype(), [&]<class T>(T) {
    DataPass<T> pass(point, options_, unit_, form);
    if (row_gradient.defined())
      pass.write_row_gradient_to(static_cast<T*>(raw(row_gradient)), factor);
    const Values totals = rows_->sum_anywhere(pass.sum_count(), dtype(),
                                              [&](const Visit& visit) { pass.add(visit); });
    const std::span sums(totals);
    for (Index j = 0; j < point.means.rows(); ++j) {
      const double by_a = factor * point.weights[j] * order;
      const double by_b = by_a * (order - 1) / 2;
      term += factor * point.weights[j] * sums[2 * j];
      gradient.weights[j] += factor * sums[2 * j];
      if (!point.offsets.empty()) gradient.offsets[j] += by_b * sums[2 * j + 1];
      add_scaled(gradient.means.row(j), by_a * unit_,
                 sums.subspan(pass.means_start() + j * columns()));
      if (form == Form::none) continue;
      add_scaled(gradient.covariances.row(j), by_b * unit_ * unit_,
                 sums.subspan(pass.covariances_start() + j * covariance_size));
    }
  });
  return term;
}

}  // namespace polyad::mixture
