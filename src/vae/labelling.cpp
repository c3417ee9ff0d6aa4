// Inferring the labels of pictures that come without them.

#include <algorithm>
#include <limits>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

// Beyond this many combinations, only those seen in training are tried.
constexpr std::int64_t most_combinations_to_try = 512;

// For each picture, the labels that need no search, and `any_value` for the others.
std::vector<Combination> given_labels(const Autoencoder& network, const ImageSet& images,
                                      const Labels& known) {
  const CombinationTable& table = network.table();
  std::vector<Combination> labels(images.count(), Combination(table.modes(), any_value));
  const std::vector<std::string> names = attribute_names(known.attributes);
  const std::size_t labelled = table.modes() - (network.options().unlabelled.empty() ? 0 : 1);
  for (std::size_t mode = 0; mode < labelled; ++mode) {
    const auto found = find_name(names, table.attributes()[mode].name);
    if (!found) continue;
    const Attribute& given = known.attributes[*found];
    require(given.labels.size() == labels.size(), "the attribute ", in_quotes(given.name), " has ",
            given.labels.size(), " labels for ", labels.size(), " pictures");
    const auto values = match_values(given, table.attributes()[mode], "the model");
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (given.labels[row] >= 0) labels[row][mode] = values.at(given.labels[row]);
    }
  }
  if (labelled < table.modes()) {
    const auto inferred = infer_unlabelled(network, images, all_rows(images.count()));
    for (std::size_t row = 0; row < labels.size(); ++row) labels[row].back() = inferred[row];
  }
  return labels;
}

// Returns [batch]: each picture's negative ELBO, supposing that it shows its entry of
// `combinations`. The code is the posterior's mean, and terms that are the same for every
// combination are left out.
Tensor loss_under(const detail::VaeState& state, const Tensor& pictures, const Tensor& features,
                  std::span<const std::int64_t> combinations) {
  const Autoencoder& network = *state.network;
  const LabelBatch labels = label_batch(network.table(), combinations);
  const Tensor codes = network.posterior(features, labels).mean;
  const Tensor logits = network.decode(network.decoder_input(codes, labels));
  const Tensor pixel_losses =
      reshape(softplus(logits) - logits * pictures, {std::ssize(combinations), -1});
  return sum(pixel_losses, 1) + 0.5 * network.options().beta *
                                    sum(square(codes - combination_means(state, combinations)), 1);
}

// Fills in the open labels of these pictures, with the values that give each the least loss.
void infer_batch(const detail::VaeState& state, const ImageSet& images,
                 std::span<const std::int64_t> rows, std::vector<Combination>& labels) {
  const CombinationTable& table = state.network->table();
  const Tensor pictures = state.network->frame().load(images, rows);
  const Tensor features = state.network->features(pictures);
  std::vector<float> least(rows.size(), std::numeric_limits<float>::infinity());
  std::vector<std::int64_t> best(rows.size()), combinations(rows.size());
  // Each try takes the open labels of all the pictures from one combination. Combinations that
  // differ only in given labels lead to the same try, which is made once.
  std::vector<std::vector<std::int64_t>> tried;
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (table.size() > most_combinations_to_try && state.counts[combination] == 0) continue;
    std::ranges::transform(rows, combinations.begin(), [&](std::int64_t row) {
      return table.changed(combination, labels[row]);
    });
    if (std::ranges::find(tried, combinations) != tried.end()) continue;
    if (tried.empty()) best = combinations;
    tried.push_back(combinations);
    const Tensor costs = loss_under(state, pictures, features, combinations);
    const std::span<const float> cost = costs.values<float>();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!(cost[index] < least[index])) continue;
      least[index] = cost[index];
      best[index] = combinations[index];
    }
  }
  for (std::size_t index = 0; index < rows.size(); ++index) {
    labels[rows[index]] = table.values(best[index]);
  }
}

}  // namespace

std::vector<std::int32_t> infer_unlabelled(const Autoencoder& network, const ImageSet& images,
                                           std::span<const std::int64_t> rows) {
  const NoGrad no_grad;
  std::vector<std::int32_t> values(rows.size());
  in_batches(rows, network.frame(), [&](std::size_t first, std::span<const std::int64_t> part) {
    const Tensor choices = argmax(network.classify(network.frame().load(images, part)));
    std::ranges::copy(choices.values<std::int32_t>(), &values[first]);
  });
  return values;
}

std::vector<Combination> Vae::label(const ImageSet& images, const Labels& known) const {
  const NoGrad no_grad;
  std::vector<Combination> labels = given_labels(*state_->network, images, known);
  std::vector<std::int64_t> open = all_rows(images.count());
  std::erase_if(open,
                [&](std::int64_t row) { return std::ranges::count(labels[row], any_value) == 0; });
  in_batches(open, state_->network->frame(),
             [&](std::size_t /*first*/, std::span<const std::int64_t> rows) {
               infer_batch(*state_, images, rows, labels);
             });
  return labels;
}

}  // namespace polyad
