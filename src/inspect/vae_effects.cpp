// The analysis of variance of the prior's mean M(y). The trained terms of M(y) can trade parts
// among themselves without changing their sum, so they say little. These effects are unique.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "polyad/inspect.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

using Subset = std::vector<std::size_t>;  // Indices of attributes, in rising order.

// The part of M(y) that depends on exactly these attributes is centred along each of them, and
// averaged along the others.
// means [combinations, latent] -> its squared length [combinations of the subset's values]
std::vector<double> squared_lengths(const std::vector<Attribute>& attributes, const Tensor& means,
                                    const Subset& subset) {
  Tensor effect = means;
  std::int64_t before = 1;
  for (std::size_t attribute = 0; attribute < attributes.size(); ++attribute) {
    effect = reshape(effect, {before, std::ssize(attributes[attribute].values), -1});
    const Tensor average = mean(effect, 1, true);
    effect = std::ranges::count(subset, attribute) > 0 ? effect - average : average;
    before *= effect.shape()[1];
  }
  return sum(square(reshape(effect, {before, -1})), 1).to_vector();
}

// The values that an index into squared_lengths() stands for.
Combination values_at(const std::vector<Attribute>& attributes, const Subset& subset,
                      std::int64_t index) {
  Combination values(attributes.size(), any_value);
  for (std::size_t i = subset.size(); i-- > 0;) {
    const std::int64_t extent = std::ssize(attributes[subset[i]].values);
    values[subset[i]] = static_cast<std::int32_t>(index % extent);
    index /= extent;
  }
  return values;
}

VaeEffect effect_of(const std::vector<Attribute>& attributes, const Tensor& means,
                    const Subset& subset) {
  const std::vector<double> squares = squared_lengths(attributes, means, subset);
  VaeEffect effect;
  for (const std::size_t attribute : subset)
    effect.attributes.push_back(attributes[attribute].name);
  effect.size = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0) /
                          static_cast<double>(squares.size()));
  std::vector<std::int64_t> order = all_rows(std::ssize(squares));
  std::ranges::stable_sort(order, [&](auto a, auto b) { return squares[a] > squares[b]; });
  for (const std::int64_t index : order)
    effect.parts.push_back({values_at(attributes, subset, index), std::sqrt(squares[index])});
  return effect;
}

}  // namespace

std::vector<VaeEffect> vae_effects(const Vae& model) {
  const Autoencoder& network = *model.state().network;
  const MultilinearMean* const prior = network.multilinear_mean();
  if (prior == nullptr) return {};
  const NoGrad no_grad;
  const CombinationTable& table = network.table();
  const Tensor means = network.prior_mean(label_batch(table, all_rows(table.size())));
  std::vector<VaeEffect> effects;
  for (std::size_t attribute = 0; attribute < model.attributes().size(); ++attribute)
    effects.push_back(effect_of(model.attributes(), means, {attribute}));
  for (const MultilinearMean::Term& term : prior->terms())
    effects.push_back(effect_of(model.attributes(), means, term.modes));
  return effects;
}

}  // namespace polyad
