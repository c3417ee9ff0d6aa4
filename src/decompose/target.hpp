// The tensor that a decomposition approximates.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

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

inline double squared_norm_of(const Tensor& x) {
  return dot(x.values<double>(), x.values<double>());
}

/// A copy in f64, scaled so that the cells which are not missing have length 1, unless all are 0.
/// Missing cells are fitted by EM: before each iteration they take the model's values.
class Target {
 public:
  /// Checks the tensor. Missing cells start at the mean of the others.
  Target(const char* op, const Tensor& x);
  /// A projection of another target's values, which keeps their scale.
  explicit Target(const Tensor& core) : values_(core), squared_norm_(squared_norm_of(core)) {}

  const Tensor& values() const { return values_; }
  double scale() const { return scale_; }  ///< What the original was divided by.
  /// With the missing cells as they are now. With a pull it has a term more, so that the squared
  /// error which follows from it includes the pull's penalty.
  double squared_norm() const { return squared_norm_; }
  bool has_missing() const { return !missing_.empty(); }

  /// Makes the missing cells count a little, as if each held the mean. At 1 they weigh as much
  /// together as the known ones, or else each as much as a known one, whichever is less.
  void set_pull(double pull) { pull_ = std::min(pull, 1.0); }
  /// Makes a random share of the known cells missing until they are revealed.
  void hide_cells(double share, Rng& rng);
  double hidden_error(const Tensor& model) const;
  void reveal_cells();

  void impute(const Tensor& model);
  /// The values less the model's, and 0 in the missing cells. It overwrites the model.
  Tensor residual(Tensor model) const;
  double error_of(Tensor model) const {
    return std::sqrt(squared_norm_of(residual(std::move(model))));
  }
  /// The residual's share of the variance of the known cells.
  double unexplained(const Tensor& residual) const;

 private:
  Tensor values_;
  PoolVector<Index> missing_;  ///< The hidden cells come last.
  PoolVector<std::pair<Index, double>> hidden_;
  double mean_ = 0;
  double spread_ = 0;  ///< The sum of the known cells' squared distances from their mean.
  double pull_ = 0;
  double scale_ = 1;
  double squared_norm_ = 0;
  double known_squared_norm_ = 0;
};

}  // namespace polyad::decompose
