// The two terms of the moment objective, each with its gradient. moments.cpp defines them.
#pragma once

#include "mixture/rows/rows.hpp"
#include "polyad/moments.hpp"

namespace polyad::mixture {

/// The parameters of the objective, or its gradient with respect to them.
struct MomentPoint {
  Values weights;  ///< [components]
  Matrix means;    ///< [components, columns]
  /// [components, columns] variances, or [components, columns^2] symmetric matrices if `dense`. It
  /// is empty for the objective of the means alone.
  Matrix covariances;
  bool dense = false;
  /// [components] or empty. Each is added to x' S_j x in the data term, which is how debiasing
  /// enters.
  Values offsets;
};

/// Returns the term, and adds to `gradient`.
double add_model_term(const MomentPoint& point, const MomentOptions& options,
                      MomentPoint& gradient);

/// The data's moment tensor, which is never formed.
class DataMoment {
 public:
  /// Every row is taken times `unit`. The rows must outlive this.
  DataMoment(const Rows& rows, const MomentOptions& options, double unit = 1);

  /// Precomputes sums that halve the work of order 3. It repays its cost if the term is needed
  /// often.
  void prepare_for_reuse();
  const MomentOptions& options() const { return options_; }
  Index columns() const { return rows_->columns(); }

  /// Returns the data term, and adds to `gradient`. If `row_gradient` is defined, it is filled as
  /// [count, columns]. The rows must then be a tensor's, laid out on the current device.
  double add_term(const MomentPoint& point, MomentPoint& gradient, Tensor row_gradient = {}) const;

 private:
  DType dtype() const;
  double add_third_order_shortcut(const MomentPoint& point, MomentPoint& gradient) const;

  const Rows* rows_;
  MomentOptions options_;
  double unit_;
  // [columns + 1, columns]: the mean of x_i x_c^2, and in the last row that of x_c^2.
  Matrix cross_moments_;
};

/// The objective as an op. `rows` is the tensor that `data` was made from, if it needs a gradient.
Tensor moment_loss(const DataMoment& data, const MixtureParameters& mixture,
                   const Tensor& offsets = {}, const Tensor& rows = {});
/// means [components, columns] -> [components]
/// The offsets that remove a common covariance: -mean' covariance mean.
Tensor debiasing_offsets(const Tensor& means, const Tensor& covariance);
void check_options(const MomentOptions& options);

}  // namespace polyad::mixture
