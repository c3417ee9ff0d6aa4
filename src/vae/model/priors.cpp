#include "vae/model/priors.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "polyad/require.hpp"

namespace polyad {

// Equation 15, where y_i is the one-hot label of attribute i:
//
//   M(y) = sum_i W[i] y_i + sum_{i<j} W[ij] x_2 y_i x_3 y_j + (the same for triples, and so on).
//
// The first sum is the main effects, and every other term is an interaction.
MultilinearMean::Value MultilinearMean::operator()(std::span<const Tensor> labels) const {
  Tensor interaction;
  for (const Term& term : terms_) {
    interaction = interaction.defined() ? interaction + term(labels) : term(labels);
  }
  const Tensor main_effects = (*main_)(labels);
  return {interaction.defined() ? main_effects + interaction : main_effects, interaction};
}

namespace {

constexpr std::size_t most_terms = 256;

// Holds the whole tensor W, so training never reaches the entries of a missing combination.
class UnfactorizedLayer : public MultilinearLayer {
 public:
  UnfactorizedLayer(const std::vector<std::int64_t>& extents, std::int64_t out)
      : extents_(extents) {
    std::int64_t combinations = 1;
    for (const std::int64_t extent : extents) combinations *= extent;
    weight_ = add_parameter("weight", zeros({combinations, out}));
  }

  Tensor forward(std::span<const Tensor> inputs) const override {
    Tensor columns;  // In the end, one-hot columns [combinations, batch].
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

// The priors differ in how they hold an interaction's tensor W. For two attributes:
//
//   full, equation 12:     W (y_2 khatri-rao y_1)
//   CP, equation 13:       U_1 (U_3' y_2 * U_2' y_1), where * multiplies element by element
//   Tucker, equation 14:   U_1 G (U_3' y_2 kronecker U_2' y_1)
//
// A row of a factor U serves every combination with that value, so CP and Tucker give an
// interaction even to a combination that training never met. nn/multilinear.cpp computes them.
std::shared_ptr<MultilinearLayer> make_interaction(const std::vector<std::int64_t>& extents,
                                                   const VaeOptions& options, Rng& rng) {
  const std::int64_t factor_rank = options.rank;
  if (options.prior == VaePrior::full) {
    return std::make_shared<UnfactorizedLayer>(extents, options.latent);
  }
  if (options.prior == VaePrior::cp) {
    return std::make_shared<CpLayer>(extents, options.latent, factor_rank, rng);
  }
  // With more than two attributes, an unlimited core G could outgrow the tensor that it stands for.
  std::vector<std::int64_t> tucker_ranks;
  tucker_ranks.reserve(extents.size());
  for (const std::int64_t extent : extents) {
    tucker_ranks.push_back(extents.size() > 2 ? std::min(extent, factor_rank) : factor_rank);
  }
  return std::make_shared<TuckerLayer>(extents, options.latent, tucker_ranks, factor_rank, rng);
}

}  // namespace

MultilinearMean::MultilinearMean(const CombinationTable& table, const VaeOptions& options, Rng& rng)
    : main_(add_module("main",
                       std::make_shared<MainEffects>(table.extents(), options.latent, 0.3, rng))) {
  if (options.prior == VaePrior::linear) return;
  // Bit i of `subset` says whether attribute i takes part.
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
    term.layer = add_module(name, make_interaction(extents, options, rng));
    terms_.push_back(std::move(term));
  }
}

Tensor MultilinearMean::Term::operator()(std::span<const Tensor> labels) const {
  LabelBatch inputs;
  inputs.reserve(modes.size());
  for (const std::size_t mode : modes) inputs.push_back(labels[mode]);
  return (*layer)(inputs);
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

LabelBatch label_batch(const CombinationTable& table, std::span<const std::int64_t> combinations) {
  LabelBatch labels(table.modes());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    labels[mode] = empty({std::ssize(combinations)}, DType::i32);
    std::ranges::transform(
        combinations, labels[mode].mutable_values<std::int32_t>().begin(),
        [&](std::int64_t combination) { return table.value(combination, mode); });
  }
  return labels;
}

Tensor logits_of(const CombinationTable& table, const Tensor& logits, std::size_t mode) {
  return slice(logits, 1, table.first_value(mode), table.first_value(mode) + table.extents()[mode]);
}

}  // namespace polyad
