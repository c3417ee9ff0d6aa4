// Regression models that predict one combination's mean code from those of the others:
//
// - main effects alone;
// - main effects and the interactions of pairs, if there are more than two attributes;
// - main effects, except along the r directions of the code in which the seen combinations interact
//   most. There, one attribute is taken to have no main effect, so the interaction must cancel over
//   each of its values. For example, if the label "red" means blue for odd digits, this is what
//   gives a digit's two combinations opposite colours.
//
// The model and r are chosen by leave-one-out cross-validation over the seen combinations.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "polyad/tensor.hpp"
#include "vae/combinations.hpp"
#include "vae/completion/design.hpp"

namespace polyad {

/// The data that the models are fitted to. All tensors in this file are f64.
struct SeenMeans {
  /// `means` is [combinations, latent]. Only the rows with a count above 0 are kept.
  SeenMeans(const CombinationTable& all, const std::vector<std::int64_t>& counts,
            const Tensor& means, const AdditiveDesign& design);

  const CombinationTable& table;
  std::vector<std::int64_t> combinations;
  std::vector<double> pictures;  ///< How many each mean was taken over.
  Tensor grand_mean;             ///< [latent]
  Tensor centred;                ///< [seen, latent]
  /// [seen, 1]: 1 - leverage, which sums to the residual degrees of freedom. As a weight, it gives
  /// all squared leave-one-out errors one scale. It is 0 for a combination that the others do not
  /// determine, since no model could be expected to predict that one.
  Tensor freedom;
};

/// The terms of a regression. It has all main effects, unless one is left out here.
struct Effects {
  bool pairs = false;
  std::optional<std::size_t> without;  ///< The attribute that has no main effect.
};

/// Gaussian process regression, where K [seen, seen] is the covariance of the seen means.
struct Regression {
  Effects effects;
  Tensor weights;   ///< [seen, latent]: K^-1 times the centred means.
  Tensor left_out;  ///< [seen, latent]: the error in predicting each mean from the others.
};

/// One regression predicts a code's part inside a subspace, and another its part outside.
struct TableModel {
  Regression outside, inside;
  Tensor projector;                   ///< [latent, latent], onto the subspace.
  std::int64_t interaction_rank = 0;  ///< The subspace's dimension, r.

  /// The combination's mean, [1, latent].
  Tensor predict(const SeenMeans& seen, std::int64_t combination) const;
  /// [seen, latent]: each seen mean, less its prediction from the others.
  Tensor left_out() const;
  /// The sum of the squared leave-one-out errors, weighted by their freedom.
  double left_out_error(const SeenMeans& seen) const;
  std::string describe(const CombinationTable& table) const;
};

TableModel choose_table_model(const SeenMeans& seen);

}  // namespace polyad
