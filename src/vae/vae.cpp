// Using a trained model.

#include "polyad/vae.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "polyad/require.hpp"
#include "vae/completion/design.hpp"
#include "vae/rendering.hpp"
#include "vae/state.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

using Indices = std::span<const std::int64_t>;  // Of combinations.

std::vector<std::int64_t> combinations_of(const CombinationTable& table, const ImageSet& images,
                                          std::span<const Combination> labels) {
  require(std::ssize(labels) == images.count(), "there are ", labels.size(), " labels for ",
          images.count(), " pictures");
  std::vector<std::int64_t> combinations;
  combinations.reserve(labels.size());
  for (const Combination& values : labels) combinations.push_back(table.index(values));
  return combinations;
}

}  // namespace

Tensor posterior_means(const Autoencoder& network, const ImageSet& images,
                       std::span<const std::int64_t> rows, Indices combinations) {
  const NoGrad no_grad;
  const std::int64_t latent = network.options().latent;
  Tensor means = empty({std::ssize(rows), latent});
  in_batches(rows, network.frame(), [&](std::size_t first, std::span<const std::int64_t> part) {
    const Posterior code =
        network.posterior(network.features(network.frame().load(images, part)),
                          label_batch(network.table(), combinations.subspan(first, part.size())));
    std::ranges::copy(code.mean.values<float>(), &means.mutable_values<float>()[first * latent]);
  });
  return means;
}

Tensor combination_means(const detail::VaeState& state, Indices combinations,
                         VaeSampling sampling) {
  const NoGrad no_grad;
  if (!state.fit || sampling == VaeSampling::prior) {
    return state.network->prior_mean(label_batch(state.network->table(), combinations));
  }
  const PoolVector<std::int32_t> indices(combinations.begin(), combinations.end());
  return gather(state.fit->means, tensor({std::ssize(combinations)}, std::span(indices)));
}

Tensor draw_residuals(const detail::VaeState& state, Indices combinations, VaeSampling sampling,
                      Rng& rng) {
  const Autoencoder& network = *state.network;
  if (!state.fit || sampling == VaeSampling::prior) {
    return network.prior_noise(std::ssize(combinations), rng);
  }
  const auto mixture_of = state.fit->mixture_of.values<std::int32_t>();
  Tensor residuals = empty({std::ssize(combinations), network.options().latent});
  float* next = residuals.mutable_values<float>().data();
  for (const std::int64_t combination : combinations) {
    const Tensor row = state.fit->mixtures[mixture_of[combination]].sample(1, rng).rows;
    for (const double value : row.values<double>()) *next++ = static_cast<float>(value);
  }
  return residuals;
}

Tensor draw_codes(const detail::VaeState& state, Indices combinations, VaeSampling sampling,
                  Rng& rng) {
  return combination_means(state, combinations, sampling) +
         draw_residuals(state, combinations, sampling, rng);
}

const VaeOptions& Vae::options() const { return state_->network->options(); }
const std::vector<Attribute>& Vae::attributes() const {
  return state_->network->table().attributes();
}
Shape Vae::picture_shape() const { return state_->network->frame().picture(); }
const std::vector<VaeLoss>& Vae::losses() const { return state_->losses; }
bool Vae::finished() const { return state_->finished; }
std::int64_t Vae::parameter_count() const {
  std::int64_t count = 0;
  for (const Tensor& parameter : state_->network->parameters()) count += parameter.size();
  return count;
}

std::int64_t Vae::step() const { return state_->step; }
std::int64_t Vae::steps() const { return state_->steps; }

std::int64_t Vae::training_pictures(const Combination& combination) const {
  return state_->counts[state_->network->table().index(combination)];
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
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    CombinationReport report{table.values(combination), state_->counts[combination],
                             design.determines(combination)};
    if (report.pictures == 0) {
      const double trust = state_->fit ? state_->fit->trust.at({combination}) : std::nan("");
      report.trust = report.determined ? trust : 0;
      report.redrawn = state_->fit && std::ranges::count(state_->fit->redrawn, combination) > 0;
    } else if (state_->fit && !std::isnan(state_->fit->trust.at({combination}))) {
      report.trust = state_->fit->trust.at({combination});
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

// A sample is the decoder's picture for a combination's mean code plus a random residual.
void Vae::sample(std::span<const std::int32_t> combination, std::span<std::uint8_t> pixels,
                 Rng& rng, VaeSampling sampling) const {
  const Autoencoder& network = *state_->network;
  const CombinationTable& table = network.table();
  render(network, pixels, [&](std::span<const std::int64_t> rows) {
    PoolVector<std::int64_t> combinations(rows.size());
    for (std::int64_t& index : combinations)
      index = table.changed(rng.below(table.size()), combination);
    const Tensor codes = draw_codes(*state_, combinations, sampling, rng);
    return network.decoder_input(codes, label_batch(table, combinations));
  });
}

Tensor Vae::embed(const ImageSet& images, std::span<const Combination> labels) const {
  const Autoencoder& network = *state_->network;
  return posterior_means(network, images, all_rows(images.count()),
                         combinations_of(network.table(), images, labels));
}

ImageSet Vae::transfer(const ImageSet& images, std::span<const Combination> labels,
                       const Combination& target) const {
  return new_pictures(images.count(), picture_shape(), [&](std::span<std::uint8_t> pixels) {
    transfer(images, labels, target, pixels);
  });
}

// A picture keeps its residual, which is its style, and gets the mean of another combination.
void Vae::transfer(const ImageSet& images, std::span<const Combination> labels,
                   const Combination& target, std::span<std::uint8_t> pixels) const {
  const Shape shape = batch_of(images.count(), picture_shape());
  require(std::ssize(pixels) == shape.size(), "pictures of shape ", shape, " need ", shape.size(),
          " bytes, not ", pixels.size());
  const Autoencoder& network = *state_->network;
  const std::vector<std::int64_t> sources = combinations_of(network.table(), images, labels);
  render(network, pixels, [&](std::span<const std::int64_t> rows) {
    const Indices from = Indices(sources).subspan(rows.front(), rows.size());
    PoolVector<std::int64_t> to(from.begin(), from.end());
    for (std::int64_t& combination : to) combination = network.table().changed(combination, target);
    const Tensor residuals =
        posterior_means(network, images, rows, from) - combination_means(*state_, from);
    return network.decoder_input(combination_means(*state_, to) + residuals,
                                 label_batch(network.table(), to));
  });
}

ImageSet Vae::interpolate(const Combination& from, const Combination& to, std::int64_t steps,
                          Rng& rng) const {
  require(steps >= 2, "an interpolation needs at least 2 steps, not ", steps);
  const NoGrad no_grad;
  const Autoencoder& network = *state_->network;
  const CombinationTable& table = network.table();
  const std::int64_t start = table.changed(rng.below(table.size()), from);
  const std::array combinations{start, table.changed(start, to)};
  // Both ends get the same random numbers, and so the same style if they use the same mixture.
  const auto end_point = [&](std::size_t end, Rng style) {
    const Indices combination(&combinations[end], 1);
    return network.decoder_input(draw_codes(*state_, combination, VaeSampling::fitted, style),
                                 label_batch(table, combination));
  };
  const Rng style(rng.bits());
  const Tensor first = end_point(0, style), last = end_point(1, style);
  const auto points = [&](std::span<const std::int64_t> rows) {
    const PoolVector<float> positions(rows.begin(), rows.end());
    const Tensor fractions =
        tensor({std::ssize(rows), 1}, std::span(positions)) / static_cast<double>(steps - 1);
    return first + fractions * (last - first);
  };
  return new_pictures(steps, picture_shape(),
                      [&](std::span<std::uint8_t> pixels) { render(network, pixels, points); });
}

}  // namespace polyad
