// The tensor that a decomposition approximates.
#pragma once

#include "backend/device.hpp"
#include "core/watch.hpp"
#include "decompose/matrix.hpp"

namespace polyad::decompose {

/// While one lives, ops run on the host and record nothing.
struct DecompositionScope {
  explicit DecompositionScope(const char* name) : stage(name) {}
  Stage stage;
  NoGrad no_grad;
  OnHost on_host;
};

/// A copy in f64, scaled so that the cells which are not missing have length 1, unless all are 0.
/// Missing cells are fitted by EM: before each iteration they take the model's values.
class Target {
 public:
  /// Checks the tensor. Missing cells start at the mean of the others.
  Target(const char* op, const Tensor& x);

  const Tensor& values() const { return values_; }
  double scale() const { return scale_; }  ///< What the original was divided by.
  /// With the missing cells as they are now.
  double squared_norm() const { return squared_norm_; }
  bool has_missing() const { return !missing_.empty(); }

  void impute(const Tensor& model);
  /// The length of the difference, over the cells that are not missing. It overwrites the model.
  double error_of(Tensor model) const;

 private:
  Tensor values_;
  PoolVector<Index> missing_;
  double scale_ = 1;
  double squared_norm_ = 0;
  double known_squared_norm_ = 0;
};

}  // namespace polyad::decompose
