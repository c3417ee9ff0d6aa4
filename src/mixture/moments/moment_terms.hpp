// The two terms of the moment objective, each with its gradient:
//
//   f = sum_ij w_i w_j <T_i, T_j>  -  2 sum_j w_j <E, T_j>
//       the model term                the data term
#pragma once

#include "mixture/rows/rows.hpp"
#include "polyad/moments.hpp"

namespace polyad::mixture {

/// The parameters of the objective, or its gradient with respect to them.
struct MomentPoint {
  Values weights;
  Matrix means;
  /// A row per component: its n variances, or its symmetric n x n matrix if `dense`. May be empty.
  Matrix covariances;
  bool dense = false;
  /// Added to each x' S_j x in the data term, which is how debiasing enters. May be empty.
  Values offsets;
};

/// Returns the term, and adds to `gradient`.
double add_model_term(const MomentPoint& point, const MomentOptions& options,
                      MomentPoint& gradient);

/// The data's moment tensor, which is only ever contracted.
class DataMoment {
 public:
  /// That of the rows times `unit`. The rows must outlive this.
  DataMoment(const Rows& rows, const MomentOptions& options, double unit = 1);

  /// Repays its cost if the term is computed many times: order 3 then takes half the work.
  void prepare_for_reuse();
  const MomentOptions& options() const { return options_; }
  Index columns() const { return rows_->columns(); }

  /// Returns the term, and adds to `gradient`. If `row_gradient` is defined, it is filled: the rows
  /// must then be a tensor's, laid out on the current device.
  double add_term(const MomentPoint& point, MomentPoint& gradient, Tensor row_gradient = {}) const;

 private:
  DType dtype() const;
  double add_third_order_shortcut(const MomentPoint& point, MomentPoint& gradient) const;

  const Rows* rows_;
  MomentOptions options_;
  double unit_;
  Matrix cross_moments_;  // The mean of x_i x_c^2, and in a last row that of x_c^2.
};

/// The objective as an op. `rows` is the tensor that `data` was made from, if it needs a gradient.
Tensor moment_loss(const DataMoment& data, const MixtureParameters& mixture,
                   const Tensor& offsets = {}, const Tensor& rows = {});
/// The offsets that remove a common covariance: -mean' covariance mean.
Tensor debiasing_offsets(const Tensor& means, const Tensor& covariance);
void check_options(const MomentOptions& options);

}  // namespace polyad::mixture
