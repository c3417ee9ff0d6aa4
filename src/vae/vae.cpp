// Using a trained model.

#include "polyad/vae.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "polyad/require.hpp"
#include "vae/completion/design.hpp"
#include "vae/rendering.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

using Cells = std::span<const std::int64_t>;

Tensor draw_residuals(const detail::VaeState& state, Cells cells, VaeSampling sampling, Rng& rng) {
  const Autoencoder& network = *state.network;
  if (!state.fit || sampling == VaeSampling::prior) {
    return network.prior_noise(std::ssize(cells), rng);
  }
  const auto mixture_of = state.fit->mixture_of.values<std::int32_t>();
  Tensor residuals = empty({std::ssize(cells), network.options().latent});
  float* next = residuals.mutable_values<float>().data();
  for (const std::int64_t cell : cells) {
    const Tensor row = state.fit->mixtures[mixture_of[cell]].sample(1, rng).rows;
    for (const double value : row.values<double>()) *next++ = static_cast<float>(value);
  }
  return residuals;
}

std::vector<std::int64_t> cells_of(const CombinationTable& table, const ImageSet& images,
                                   std::span<const Combination> labels) {
  require(std::ssize(labels) == images.count(), "there are ", labels.size(), " labels for ",
          images.count(), " pictures");
  std::vector<std::int64_t> cells;
  cells.reserve(labels.size());
  for (const Combination& combination : labels) cells.push_back(table.cell(combination));
  return cells;
}

// Fills `pixels` with pictures, asking `inputs_for` for the decoder's input to each batch of them.
template <class Inputs>
void render(const Autoencoder& network, std::span<std::uint8_t> pixels, const Inputs& inputs_for) {
  const NoGrad no_grad;
  fill_pictures(network.frame(), pixels, [&](std::span<const std::int64_t> rows) {
    return sigmoid(network.decode(inputs_for(rows)));
  });
}

}  // namespace

Tensor posterior_means(const Autoencoder& network, const ImageSet& images,
                       std::span<const std::int64_t> rows, Cells cells) {
  const NoGrad no_grad;
  const std::int64_t latent = network.options().latent;
  Tensor means = empty({std::ssize(rows), latent});
  in_batches(rows, network.frame(), [&](std::size_t first, std::span<const std::int64_t> part) {
    const Posterior code =
        network.posterior(network.features(network.frame().load(images, part)),
                          label_batch(network.table(), cells.subspan(first, part.size())));
    std::ranges::copy(code.mean.values<float>(), &means.mutable_values<float>()[first * latent]);
  });
  return means;
}

Tensor cell_means(const detail::VaeState& state, Cells cells, VaeSampling sampling) {
  const NoGrad no_grad;
  if (!state.fit || sampling == VaeSampling::prior) {
    return state.network->prior_mean(label_batch(state.network->table(), cells));
  }
  const PoolVector<std::int32_t> indices(cells.begin(), cells.end());
  return gather(state.fit->means, tensor({std::ssize(cells)}, std::span(indices)));
}

const VaeOptions& Vae::options() const { return state_->network->options(); }
const std::vector<Attribute>& Vae::attributes() const {
  return state_->network->table().attributes();
}
Shape Vae::picture_shape() const { return state_->network->frame().picture(); }
const std::vector<VaeLoss>& Vae::losses() const { return state_->losses; }
bool Vae::finished() const { return state_->finished; }
std::int64_t Vae::step() const { return state_->step; }
std::int64_t Vae::steps() const { return state_->steps; }

std::int64_t Vae::training_pictures(const Combination& combination) const {
  return state_->counts[state_->network->table().cell(combination)];
}

Combination Vae::combination(std::string_view text) const {
  return state_->network->table().parse(text, "the model");
}

std::string Vae::describe(const Combination& combination) const {
  return state_->network->table().describe(combination);
}

std::vector<CombinationReport> Vae::combinations() const {
  const CombinationTable& table = state_->network->table();
  const AdditiveDesign design(table, state_->counts);
  std::vector<CombinationReport> reports;
  for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
    CombinationReport report{table.values(cell), state_->counts[cell], design.determines(cell)};
    if (!report.determined) {
      report.trust = 0;
    } else if (report.pictures == 0) {
      report.trust = state_->fit ? state_->fit->trust.at({cell}) : std::nan("");
      report.redrawn = state_->fit && std::ranges::count(state_->fit->redrawn, cell) > 0;
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

Rng vae_sampling_rng(std::uint64_t seed) { return random_stream(seed, Stream::sample); }

ImageSet Vae::sample(const Combination& combination, std::int64_t count, Rng& rng,
                     VaeSampling sampling) const {
  return new_pictures(count, picture_shape(), [&](std::span<std::uint8_t> pixels) {
    sample(combination, pixels, rng, sampling);
  });
}

void Vae::sample(std::span<const std::int32_t> combination, std::span<std::uint8_t> pixels,
                 Rng& rng, VaeSampling sampling) const {
  const Autoencoder& network = *state_->network;
  const CombinationTable& table = network.table();
  render(network, pixels, [&](std::span<const std::int64_t> rows) {
    PoolVector<std::int64_t> cells(rows.size());
    for (std::int64_t& cell : cells) cell = table.changed(rng.below(table.cells()), combination);
    const Tensor codes =
        cell_means(*state_, cells, sampling) + draw_residuals(*state_, cells, sampling, rng);
    return network.decoder_input(codes, label_batch(table, cells));
  });
}

Tensor Vae::embed(const ImageSet& images, std::span<const Combination> labels) const {
  const Autoencoder& network = *state_->network;
  return posterior_means(network, images, all_rows(images.count()),
                         cells_of(network.table(), images, labels));
}

ImageSet Vae::transfer(const ImageSet& images, std::span<const Combination> labels,
                       const Combination& target) const {
  return new_pictures(images.count(), picture_shape(), [&](std::span<std::uint8_t> pixels) {
    transfer(images, labels, target, pixels);
  });
}

// A picture keeps its residual, which is its style, and gets the mean of another cell.
void Vae::transfer(const ImageSet& images, std::span<const Combination> labels,
                   const Combination& target, std::span<std::uint8_t> pixels) const {
  const Shape shape = batch_of(images.count(), picture_shape());
  require(std::ssize(pixels) == shape.size(), "pictures of shape ", shape, " need ", shape.size(),
          " bytes, not ", pixels.size());
  const Autoencoder& network = *state_->network;
  const std::vector<std::int64_t> sources = cells_of(network.table(), images, labels);
  render(network, pixels, [&](std::span<const std::int64_t> rows) {
    const Cells from = Cells(sources).subspan(rows.front(), rows.size());
    PoolVector<std::int64_t> to(from.begin(), from.end());
    for (std::int64_t& cell : to) cell = network.table().changed(cell, target);
    const Tensor residuals =
        posterior_means(network, images, rows, from) - cell_means(*state_, from);
    return network.decoder_input(cell_means(*state_, to) + residuals,
                                 label_batch(network.table(), to));
  });
}

ImageSet Vae::interpolate(const Combination& from, const Combination& to, std::int64_t steps,
                          Rng& rng) const {
  require(steps >= 2, "an interpolation needs at least 2 steps, not ", steps);
  const NoGrad no_grad;
  const Autoencoder& network = *state_->network;
  const CombinationTable& table = network.table();
  const std::int64_t start = table.changed(rng.below(table.cells()), from);
  const std::array cells{start, table.changed(start, to)};
  // Each end gets the same random numbers, and so the same style if they share a mixture.
  const auto end_point = [&](std::size_t end, Rng style) {
    const Cells cell(&cells[end], 1);
    const Tensor residual = draw_residuals(*state_, cell, VaeSampling::fitted, style);
    return network.decoder_input(cell_means(*state_, cell) + residual, label_batch(table, cell));
  };
  const Rng style(rng.bits());
  const Tensor first = end_point(0, style), last = end_point(1, style);
  const auto points = [&](std::span<const std::int64_t> rows) {
    const PoolVector<float> positions(rows.begin(), rows.end());
    const Tensor shares =
        tensor({std::ssize(rows), 1}, std::span(positions)) / static_cast<double>(steps - 1);
    return first + shares * (last - first);
  };
  return new_pictures(steps, picture_shape(),
                      [&](std::span<std::uint8_t> pixels) { render(network, pixels, points); });
}

}  // namespace polyad
