// The mean M(y) of the prior N(M(y), I), as a learned function of the labels y.
//
// Equation numbers are those of Georgopoulos, Chrysos, Pantic and Panagakis (2020).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/pool.hpp"
#include "polyad/nn.hpp"
#include "vae/combinations.hpp"

namespace polyad {

/// A batch's labels. Each attribute has a tensor: i32 indices [batch], or one-hot rows
/// [batch, values].
using LabelBatch = PoolVector<Tensor>;

LabelBatch label_batch(const CombinationTable& table, std::span<const std::int64_t> combinations);

/// logits [batch, all attributes' values] -> [batch, this attribute's values]
Tensor logits_of(const CombinationTable& table, const Tensor& logits, std::size_t mode);

/// Equation 10: the sum of one learned vector for each attribute's value.
class MainEffects : public Module {
 public:
  MainEffects(const std::vector<std::int64_t>& extents, std::int64_t out, double deviation,
              Rng& rng);
  /// labels -> [batch, out]
  Tensor operator()(std::span<const Tensor> labels) const;

 private:
  std::vector<Tensor> effects_;  // For each attribute, [values, out].
};

/// M(y): the main effects, and one interaction for each set of 2 to `order` attributes.
class MultilinearMean : public Module {
 public:
  /// The interaction of one set of attributes.
  struct Term {
    std::vector<std::size_t> modes;
    std::shared_ptr<MultilinearLayer> layer;
    /// The labels of all attributes -> [batch, latent]
    Tensor operator()(std::span<const Tensor> labels) const;
  };
  struct Value {
    Tensor mean;         ///< [batch, latent]
    Tensor interaction;  ///< The sum of the terms alone. Undefined if there are none.
  };

  MultilinearMean(const CombinationTable& table, const VaeOptions& options, Rng& rng);
  Value operator()(std::span<const Tensor> labels) const;
  const std::vector<Term>& terms() const { return terms_; }

 private:
  std::shared_ptr<MainEffects> main_;
  std::vector<Term> terms_;
};

}  // namespace polyad
