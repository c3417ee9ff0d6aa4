// The parameters of a mixture while it is being fitted, in standard units.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "mixture/rows/block.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

inline constexpr double log_two_pi = 1.8378770664093454836;
/// Fewer rows than this are a few outliers, however well a component fits them.
inline constexpr double most_outlier_rows = 4.5;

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
  /// [rank, columns], for the factor type. The whole covariance is then loadings' loadings plus the
  /// diagonal above.
  Matrix loadings = {};

  bool dense() const { return covariance.rows() > 1; }
  double& variance(Index c) { return covariance(dense() ? c : 0, c); }
  double variance(Index c) const { return covariance(dense() ? c : 0, c); }
  /// With what the loadings add.
  double total_variance(Index c) const;
  /// Minus infinity unless the covariance is positive definite.
  double log_determinant() const;
};

struct Gaussians {
  Covariance type = Covariance::diagonal;
  std::vector<Component> components;
  /// If this is finite, the components are Student's t with so many degrees of freedom, and their
  /// covariances are its scale matrices.
  double degrees = HUGE_VAL;
  /// Whether shrinkage also draws the components' sizes together. That keeps overlapping clusters
  /// from turning into narrow cores under a few broad components.
  bool pools_sizes = false;

  /// A mixture of the same family.
  Gaussians with_components(std::vector<Component> others) const {
    return {type, std::move(others), degrees, pools_sizes};
  }
  bool has_heavy_tails() const { return std::isfinite(degrees); }
  Index rank() const { return components.front().loadings.rows(); }
  Index count() const { return std::ssize(components); }
  Index dimensions() const { return std::ssize(components.front().mean); }
};

/// A value that many rows of a column hold, and that a component could collapse onto.
struct RepeatedValue {
  Index column = 0;
  double value = 0;
  /// The least variance of a component that lies nearby.
  double floor = 0;
};

/// What the covariances must obey. preparation/floors.cpp chooses these.
struct Limits {
  /// [columns]. Each covariance minus this diagonal must be positive semidefinite. A floor, unlike
  /// an added constant, leaves healthy components alone, and EM still never lowers the likelihood.
  Values floors;
  /// [columns], for spherical models: the variances in the data's own units, over the largest.
  Values relative_variances;
  /// Whether spike_penalty() is applied when solutions are compared.
  bool penalize_spikes = false;
  /// The weight that counts as one row. It is 1 unless the weights are not counts.
  double row_weight = 1;
  std::vector<RepeatedValue> repeated_values = {};
  /// Whether the M step shrinks the covariances. A spherical or tied one then also obeys every
  /// floor, and not only their mean, so that all types compete on equal terms.
  bool shrinks = false;

  /// The floors for one component, raised in each column where its mean is near a repeated value.
  Values floors_for(const Component& component) const;
};

/// `count` equal copies of N(0, I).
Gaussians standard_normals(Covariance type, Index count, Index dimensions);
/// Drops or adds the covariances' other entries, as the type demands. Call constrain() next, and
/// with_rank() for the factor type.
Gaussians with_type(Gaussians model, Covariance type);
/// Scales the weights to sum to 1, and replaces each covariance by the likeliest one that the type
/// and the limits allow.
void constrain(Gaussians& model, const Limits& limits);
/// One Gaussian with the weight, mean and covariance of the two together.
Component merged(const Component& first, const Component& second);

Index free_parameters(Covariance type, Index components, Index dimensions, Index rank = 0);
Index free_parameters(const Gaussians& model);
/// -2 log L + P log N, so lower is better.
inline double bic(double log_likelihood, Index parameters, double rows) {
  return -2 * log_likelihood + static_cast<double>(parameters) * std::log(rows);
}

/// How many rows a component needs for a meaningful estimate of its covariance.
double rows_needed(const Gaussians& model);

/// A spike is a component with fewer rows than rows_needed(). It can fit them as tightly as the
/// floor allows, which raises the likelihood and means nothing. Returns that gain in nats per row,
/// for a table of `rows` rows.
double spike_penalty(const Gaussians& model, double rows);

/// The BIC's price of a parameter holds for many rows, and is far too low if a column has nearly as
/// many parameters as rows. Returns what it lacks, in nats per row, on the pattern of the corrected
/// AIC (Hurvich and Tsai 1989). That is nothing from five rows for each parameter on.
double small_sample_penalty(const Gaussians& model, double rows);

/// Calls body(j) for every component, in parallel if they are large enough to repay it.
void for_each_component(const Gaussians& model, const std::function<void(Index)>& body);

// ---- units.cpp

/// The mean and the deviations of the whole mixture. Scoring in these units loses no digits to data
/// that lie far from zero.
Scaling scaling_of(const Gaussians& model);

/// These convert between standard units and the data's own. The tensors have Mixture's shapes.
Mixture to_mixture(const Gaussians& model, const Scaling& scaling,
                   std::vector<std::int32_t> clusters = {});
Gaussians to_gaussians(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                       Covariance type, const Scaling& scaling, const MixtureFamily& family = {});
Gaussians to_gaussians(const Mixture& mixture, const Scaling& scaling);
Shape covariance_shape(Covariance type, Index components, Index dimensions);

}  // namespace polyad::mixture
