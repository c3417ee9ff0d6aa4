#include "vae/priors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::size_t most_terms = 256;

// Holds the whole tensor, so training never reaches the entries of a missing combination.
class UnfactorizedLayer : public MultilinearLayer {
 public:
  UnfactorizedLayer(const std::vector<std::int64_t>& extents, std::int64_t out)
      : extents_(extents) {
    std::int64_t cells = 1;
    for (const std::int64_t extent : extents) cells *= extent;
    weight_ = add_parameter("weight", zeros({cells, out}));
  }

  Tensor forward(std::span<const Tensor> inputs) const override {
    Tensor columns;
    for (std::size_t mode = 0; mode < inputs.size(); ++mode) {
      const Tensor& input = inputs[mode];
      const Tensor next =
          transpose(input.dtype() == DType::i32 ? one_hot(input, extents_[mode]) : input);
      columns = mode == 0 ? next : khatri_rao(columns, next);
    }
    return matmul(transpose(columns), weight_);
  }

 private:
  std::vector<std::int64_t> extents_;
  Tensor weight_;
};

std::shared_ptr<MultilinearLayer> make_term(const std::vector<std::int64_t>& extents,
                                            const VaeOptions& options, Rng& rng) {
  if (options.prior == VaePrior::cp) {
    return std::make_shared<CpLayer>(extents, options.latent, options.rank, rng);
  }
  if (options.prior == VaePrior::full) {
    return std::make_shared<UnfactorizedLayer>(extents, options.latent);
  }
  // The core of a high order would outgrow the tensor that it stands for.
  std::vector<std::int64_t> ranks;
  ranks.reserve(extents.size());
  for (const std::int64_t extent : extents) {
    ranks.push_back(extents.size() > 2 ? std::min(extent, options.rank) : options.rank);
  }
  return std::make_shared<TuckerLayer>(extents, options.latent, ranks, options.rank, rng);
}

}  // namespace

LabelBatch label_batch(const CombinationTable& table, std::span<const std::int64_t> cells) {
  LabelBatch labels(table.modes());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    labels[mode] = empty({std::ssize(cells)}, DType::i32);
    std::ranges::transform(cells, labels[mode].mutable_values<std::int32_t>().begin(),
                           [&](std::int64_t cell) { return table.value(cell, mode); });
  }
  return labels;
}

Tensor logits_of(const CombinationTable& table, const Tensor& logits, std::size_t mode) {
  return slice(logits, 1, table.first_value(mode), table.first_value(mode) + table.extents()[mode]);
}

MainEffects::MainEffects(const std::vector<std::int64_t>& extents, std::int64_t out,
                         double deviation, Rng& rng) {
  for (const std::int64_t extent : extents) {
    effects_.push_back(
        add_parameter(std::to_string(effects_.size()), deviation * randn({extent, out}, rng)));
  }
}

Tensor MainEffects::operator()(std::span<const Tensor> labels) const {
  Tensor total;
  for (std::size_t mode = 0; mode < effects_.size(); ++mode) {
    const Tensor& label = labels[mode];
    const Tensor effect =
        label.dtype() == DType::i32 ? gather(effects_[mode], label) : matmul(label, effects_[mode]);
    total = mode == 0 ? effect : total + effect;
  }
  return total;
}

Tensor MultilinearMean::Term::operator()(std::span<const Tensor> labels) const {
  LabelBatch inputs;
  inputs.reserve(modes.size());
  for (const std::size_t mode : modes) inputs.push_back(labels[mode]);
  return (*layer)(inputs);
}

MultilinearMean::MultilinearMean(const CombinationTable& table, const VaeOptions& options, Rng& rng)
    : main_(add_module("main",
                       std::make_shared<MainEffects>(table.extents(), options.latent, 0.3, rng))) {
  if (options.prior == VaePrior::linear) return;
  for (unsigned subset = 0; subset < 1U << table.modes(); ++subset) {
    if (std::popcount(subset) < 2 || std::popcount(subset) > options.order) continue;
    require(terms_.size() < most_terms, "order ", options.order, " needs more than ", most_terms,
            " interactions of these ", table.modes(), " attributes; lower --order");
    Term term;
    std::vector<std::int64_t> extents;
    std::string name = "interaction";
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      if ((subset >> mode & 1U) == 0) continue;
      term.modes.push_back(mode);
      extents.push_back(table.extents()[mode]);
      name += join_text('_', mode);
    }
    term.layer = add_module(name, make_term(extents, options, rng));
    terms_.push_back(std::move(term));
  }
}

MultilinearMean::Value MultilinearMean::operator()(std::span<const Tensor> labels) const {
  Tensor interaction;
  for (const Term& term : terms_) {
    interaction = interaction.defined() ? interaction + term(labels) : term(labels);
  }
  const Tensor additive = (*main_)(labels);
  return {interaction.defined() ? additive + interaction : additive, interaction};
}

// E log q(z) - log p(z), where the terms in log(2 pi) cancel.
Tensor mixture_divergence(const Posterior& posterior, const Tensor& codes,
                          const Posterior& components) {
  const Tensor offsets = reshape(codes, {codes.shape()[0], 1, -1}) - components.mean;
  const Tensor log_densities =
      -0.5 * sum(square(offsets) * exp(-components.log_var) + components.log_var, 2);
  const double log_count = std::log(static_cast<double>(components.mean.shape()[0]));
  return mean(-0.5 * sum(posterior.log_var + 1, 1) - logsumexp(log_densities) + log_count);
}

}  // namespace polyad
