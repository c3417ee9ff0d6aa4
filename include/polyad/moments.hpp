// The method of moments for Gaussian mixtures, after Pereira, Kileel and Kolda, "Tensor Moments of
// Gaussian Mixture Models: Theory and Applications" (2022).
//
// With E the data's moment tensor and T_j that of component j, the objective is
//
//   ||E - sum_j w_j T_j||^2 - ||E||^2
//
// and is computed from inner products alone: no tensor of n^order elements is formed.
#pragma once

#include <memory>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// The k components of a mixture in n dimensions. The weights need not sum to 1.
struct MixtureParameters {
  Tensor weights;  ///< [k]
  Tensor means;    ///< [k, n]
  /// Full [k, n, n], diagonal [k, n] or spherical [k]. They need only be symmetric. If undefined,
  /// only the means are matched. That is a symmetric CP decomposition of E, which the noise biases.
  Tensor covariances;
};

struct MomentOptions {
  int order = 3;
  /// A constant that is implicitly appended to every row and mean. One moment alone cannot tell a
  /// heavier component from a longer mean. With this, the objective matches all moments up to the
  /// order, which can. 0 appends nothing.
  double augmentation = 0;
};

/// An op with gradients for the rows [count, n] and for all parameters. Given a minibatch, it is an
/// unbiased estimate of the objective on all rows.
Tensor moment_objective(const Tensor& rows, const MixtureParameters& mixture,
                        const MomentOptions& options = {});

/// The same for fixed rows, which are copied once into the layout that the kernels want. They get
/// no gradient, and may be f32 while the parameters are f64.
class MomentObjective {
 public:
  explicit MomentObjective(const Tensor& rows, const MomentOptions& options = {});
  Tensor operator()(const MixtureParameters& mixture) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The objective of the means alone, after a known covariance that all components share ([n, n],
/// [n] or a scalar) has been removed from the data's moment.
Tensor debiased_moment_objective(const Tensor& rows, const Tensor& weights, const Tensor& means,
                                 const Tensor& covariance, const MomentOptions& options = {});

/// The symmetric CP decomposition of the rows' moment of this order, which is never formed. The
/// result has `rank` weights, means of length 1, and no covariances.
MixtureParameters moment_cp(const Tensor& rows, std::int64_t rank, int order, Rng& rng);

/// ||E||^2, which turns the objective into a squared distance. It takes count^2 n steps.
double moment_norm_squared(const Tensor& rows, const MomentOptions& options = {});

/// For a fit to rows that were augmented by hand. Its means are [k, n + 1], with a last coordinate
/// that was fitted freely, and its covariances are for the first n. This rescales each component so
/// that the last coordinate equals the augmentation, which leaves its moment unchanged, and then
/// drops that coordinate.
MixtureParameters recover_scale(const MixtureParameters& augmented, const MomentOptions& options);

// Explicit symmetric tensors, for small sizes. They have gradients too.

/// The shape of the result is that of a followed by that of b.
Tensor outer(const Tensor& a, const Tensor& b);
Tensor outer_power(const Tensor& x, int power);
/// The average over all orders of the axes.
Tensor symmetrize(const Tensor& x);
Tensor inner(const Tensor& a, const Tensor& b);
/// The expected outer power of a Gaussian with mean [n] and covariance [n, n].
Tensor gaussian_moment(const Tensor& mean, const Tensor& covariance, int order);
Tensor mixture_moment(const MixtureParameters& mixture, int order);
/// The average outer power of the rows.
Tensor empirical_moment(const Tensor& rows, int order);

}  // namespace polyad
#pragma GCC visibility pop
