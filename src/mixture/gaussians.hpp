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
  Values mean;  ///< [columns]
  /// [columns, columns] if the type is dense, else [1, columns]. Tied components each hold a copy.
  /// A spherical one has equal variances in the data's own units, and so unequal ones here.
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

/// The commonest value of a column. A component could collapse onto it if many rows hold it.
struct RepeatedValue {
  double value = 0;
  /// The least mean squared distance of a component from that value. Unlike a floor on the
  /// variance, it affects only components that lie nearby.
  double floor = 0;
};

/// What the covariances must obey. rows/floors.cpp chooses these.
struct Limits {
  /// [columns]. Each covariance minus this diagonal must be positive semidefinite. A floor, unlike
  /// an added constant, leaves healthy components alone, and EM still never lowers the likelihood.
  Values floors;
  /// [columns], for spherical models: the variances in the data's own units, over the largest.
  Values relative_variances;
  /// Whether spike_penalty() is applied when solutions are compared.
  bool penalize_spikes = false;
  /// The weight that the penalty counts as one row: 1, unless the rows weigh less on average.
  double row_weight = 1;
  bool is_sparse = false;  ///< Whether all floors were raised because of sparse columns.
  std::vector<RepeatedValue> repeated_values;  ///< One for each column, or none.

  /// The floors for one component, raised in each column where its mean is near the repeated value.
  /// A tied covariance keeps the plain floors, since one component cannot make it collapse.
  Values floors_for(const Component& component, Covariance type) const;
};

/// `count` equal copies of N(0, I).
Gaussians standard_normals(Covariance type, Index count, Index dimensions);
/// Drops or adds the covariances' other entries, as the type demands. Call constrain() next.
Gaussians with_type(Gaussians model, Covariance type);
/// Scales the weights to sum to 1, and replaces each covariance by the likeliest one that the type
/// and the limits allow.
void constrain(Gaussians& model, const Limits& limits);
/// One Gaussian with the weight, mean and covariance of the two together.
Component merged(const Component& first, const Component& second);

Index free_parameters(Covariance type, Index components, Index dimensions);

/// How many rows a component needs for a meaningful estimate of its covariance.
double rows_needed(const Gaussians& model);

/// A spike is a component with fewer rows than rows_needed(). It can fit them as tightly as the
/// floor allows, which raises the likelihood and means nothing. Returns that gain in nats per row,
/// for a table of `rows` rows.
double spike_penalty(const Gaussians& model, double rows);

/// Calls body(j) for every component, in parallel if they are large enough to repay it.
void for_each_component(const Gaussians& model, const std::function<void(Index)>& body);

/// The mean and the deviations of the whole mixture. Scoring in these units loses no digits to data
/// that lie far from zero.
Scaling scaling_of(const Gaussians& model);

/// These convert between standard units and the data's own. The tensors have Mixture's shapes.
Mixture to_mixture(const Gaussians& model, const Scaling& scaling);
Gaussians to_gaussians(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                       Covariance type, const Scaling& scaling);
Shape covariance_shape(Covariance type, Index components, Index dimensions);

}  // namespace polyad::mixture
