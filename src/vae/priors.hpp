// Functions from labels to vectors, and the VampPrior.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/pool.hpp"
#include "polyad/nn.hpp"
#include "vae/combinations.hpp"

namespace polyad {

/// For each attribute, i32 indices [batch] or one-hot rows [batch, values].
using LabelBatch = PoolVector<Tensor>;

LabelBatch label_batch(const CombinationTable& table, std::span<const std::int64_t> cells);

/// One attribute's part of logits [batch, all attributes' values].
Tensor logits_of(const CombinationTable& table, const Tensor& logits, std::size_t mode);

/// The sum of one learned vector for each attribute's value.
class MainEffects : public Module {
 public:
  MainEffects(const std::vector<std::int64_t>& extents, std::int64_t out, double deviation,
              Rng& rng);
  Tensor operator()(std::span<const Tensor> labels) const;

 private:
  std::vector<Tensor> effects_;
};

/// The paper's M(y), equation 15: main effects, and one term for each set of 2 to `order`
/// attributes.
class MultilinearMean : public Module {
 public:
  struct Term {
    std::vector<std::size_t> modes;
    std::shared_ptr<MultilinearLayer> layer;
    Tensor operator()(std::span<const Tensor> labels) const;
  };
  struct Value {
    Tensor mean;
    Tensor interaction;  ///< The part beyond the main effects. Undefined without terms.
  };

  MultilinearMean(const CombinationTable& table, const VaeOptions& options, Rng& rng);
  Value operator()(std::span<const Tensor> labels) const;
  const std::vector<Term>& terms() const { return terms_; }

 private:
  std::shared_ptr<MainEffects> main_;
  std::vector<Term> terms_;
};

struct Posterior {
  Tensor mean, log_var;

  Tensor draw(Rng& rng) const { return mean + randn_like(mean, rng) * exp(0.5 * log_var); }
};

/// KL(posterior || an even mixture of the components), from one draw `codes`, as a batch mean.
/// This is the VampPrior's term (Tomczak and Welling 2018).
Tensor mixture_divergence(const Posterior& posterior, const Tensor& codes,
                          const Posterior& components);

}  // namespace polyad
