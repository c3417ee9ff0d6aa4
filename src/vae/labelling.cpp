// Inferring the labels of pictures that come without them.

#include <algorithm>
#include <limits>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/state.hpp"
#include "vae/training/unlabelled.hpp"

namespace polyad {
namespace {

// Beyond this many cells, only those seen in training are tried.
constexpr std::int64_t most_cells_to_try = 512;

std::vector<Combination> given_labels(const Autoencoder& network, const ImageSet& images,
                                      const Labels& known) {
  const CombinationTable& table = network.table();
  std::vector<Combination> labels(images.count(), Combination(table.modes(), any_value));
  const std::vector<std::string> names = names_of(known.attributes);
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

// For each picture, the negative evidence bound under the hypothesis that it belongs to its cell,
// taken at the posterior mean and without the terms that are the same for every cell.
Tensor misfit(const detail::VaeState& state, const Tensor& pictures, const Tensor& features,
              std::span<const std::int64_t> cells) {
  const Autoencoder& network = *state.network;
  const LabelBatch labels = label_batch(network.table(), cells);
  const Tensor codes = network.posterior(features, labels).mean;
  const Tensor logits = network.decode(network.decoder_input(codes, labels));
  const Tensor pixels = reshape(softplus(logits) - logits * pictures, {std::ssize(cells), -1});
  return sum(pixels, 1) +
         0.5 * network.options().beta * sum(square(codes - cell_means(state, cells)), 1);
}

void infer_batch(const detail::VaeState& state, const ImageSet& images,
                 std::span<const std::int64_t> rows, std::vector<Combination>& labels) {
  const CombinationTable& table = state.network->table();
  const Tensor pictures = state.network->frame().load(images, rows);
  const Tensor features = state.network->features(pictures);
  std::vector<float> least(rows.size(), std::numeric_limits<float>::infinity());
  std::vector<std::int64_t> best(rows.size()), cells(rows.size());
  // Each try completes every picture's given labels from one cell. Many cells give the same try.
  std::vector<std::vector<std::int64_t>> tried;
  for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
    if (table.cells() > most_cells_to_try && state.counts[cell] == 0) continue;
    std::ranges::transform(rows, cells.begin(),
                           [&](std::int64_t row) { return table.changed(cell, labels[row]); });
    if (std::ranges::find(tried, cells) != tried.end()) continue;
    if (tried.empty()) best = cells;
    tried.push_back(cells);
    const Tensor costs = misfit(state, pictures, features, cells);
    const std::span<const float> cost = costs.values<float>();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!(cost[index] < least[index])) continue;
      least[index] = cost[index];
      best[index] = cells[index];
    }
  }
  for (std::size_t index = 0; index < rows.size(); ++index) {
    labels[rows[index]] = table.values(best[index]);
  }
}

}  // namespace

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
