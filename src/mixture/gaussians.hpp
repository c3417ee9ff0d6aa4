// The parameters of a mixture while it is being fitted, in standard units.
#pragma once

#include <functional>
#include <vector>

#include "mixture/rows/block.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

inline constexpr double log_two_pi = 1.8378770664093454836;

/// Whether a component's covariance is a matrix, and not just its diagonal.
inline bool is_dense(Covariance type) {
  return type == Covariance::full || type == Covariance::tied;
}

struct Component {
  double weight = 0;
  Values mean;
  /// [n, n] if the type is dense, else [1, n]. Tied components each hold a copy, and a spherical
  /// one has unequal variances here, as the columns have different scales.
  Matrix covariance;

  bool dense() const { return covariance.rows() > 1; }
  double& variance(Index c) { return covariance(dense() ? c : 0, c); }
  double variance(Index c) const { return covariance(dense() ? c : 0, c); }
  /// Minus infinity unless the covariance is positive definite.
  double log_determinant() const;
};

struct Gaussians {
  Covariance type = Covariance::diagonal;
  std::vector<Component> components;

  Index count() const { return std::ssize(components); }
  Index dimensions() const { return std::ssize(components.front().mean); }
};

/// A value that many rows of a column share.
struct Crowd {
  double value = 0;
  /// The least mean square of a component about that value, so that it binds only those nearby.
  double floor = 0;
};

/// What the covariances must obey.
struct Limits {
  /// Each covariance minus this diagonal is positive semidefinite. A floor, unlike an added
  /// constant, leaves healthy components alone, and EM still never lowers the likelihood.
  Values floors;
  /// The columns' variances in the data's own units, relative to the largest.
  Values sizes;
  /// Whether comparisons discount components that have too few rows to be believed.
  bool distrust_spikes = false;
  /// The weight that counts as one row for that: 1, unless the rows weigh less on average.
  double row_weight = 1;
  bool is_sparse = false;     ///< Whether all floors were raised because of sparse columns.
  std::vector<Crowd> crowds;  ///< One for each column, or none.

  /// The floors with those of the crowds. A tied covariance cannot collapse onto one crowd.
  Values floors_for(const Component& component, Covariance type) const;
};

/// `count` equal copies of N(0, I).
Gaussians standard_normals(Covariance type, Index count, Index dimensions);
/// Drops or adds the covariances' other entries, as the type demands. Call constrain() next.
Gaussians with_type(Gaussians model, Covariance type);
/// Turns each component's weight and own covariance into the likeliest that the type and the limits
/// allow.
void constrain(Gaussians& model, const Limits& limits);
/// One Gaussian with the weight, mean and covariance of the two together.
Component merged(const Component& first, const Component& second);

Index free_parameters(Covariance type, Index components, Index dimensions);

/// How many rows a component needs before its shape can be believed.
double rows_needed(const Gaussians& model);

/// A component of a few rows can fit them as tightly as the floor allows, which raises the
/// likelihood and means nothing. This is that gain, in nats per row, among `rows` rows.
double spike_credit(const Gaussians& model, double rows);

/// Calls body(j) for every component, in parallel if they are large enough to repay it.
void for_each_component(const Gaussians& model, const std::function<void(Index)>& body);

/// The mixture's own mean and deviations, in which scoring loses nothing to a large shift.
Scaling scaling_of(const Gaussians& model);

/// Between standard units and the data's own.
Mixture to_mixture(const Gaussians& model, const Scaling& scaling);
Gaussians to_gaussians(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                       Covariance type, const Scaling& scaling);
Shape covariance_shape(Covariance type, Index components, Index dimensions);

}  // namespace polyad::mixture
