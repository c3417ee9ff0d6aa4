#include "vae/model/autoencoder.hpp"

#include <utility>

#include "polyad/require.hpp"
#include "vae/model/dcgan.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_baseline_combinations = 4096;
constexpr std::int64_t vamp_pseudo_pictures = 32;
constexpr double log_var_bound = 12;  // Keeps exp(log_var) finite, whatever the pictures.

Frame frame_for(const Shape& picture, const VaeNetworks& networks) {
  require(!networks.encoder == !networks.decoder,
          "networks of your own need both an encoder and a decoder");
  return networks.encoder ? Frame(picture, 0) : Frame::for_dcgan(picture);
}

void append_parameters(std::vector<Tensor>& all, const Module* module) {
  if (module == nullptr) return;
  for (Tensor& parameter : module->parameters()) all.push_back(std::move(parameter));
}

}  // namespace

Posterior as_posterior(const Tensor& features) {
  auto [mean, unbounded] = split<2>(features);
  return {mean, log_var_bound * tanh(unbounded / log_var_bound)};
}

Autoencoder::Autoencoder(CombinationTable table, const Shape& picture, VaeOptions options)
    : table_(std::move(table)),
      options_(std::move(options)),
      frame_(frame_for(picture, options_.networks)) {
  const bool baseline = is_baseline(options_.prior);
  require(!baseline || table_.size() <= most_baseline_combinations, "the ", options_.prior,
          " baseline takes at most ", most_baseline_combinations, " combinations, not ",
          table_.size());
  Rng rng = random_stream(options_.seed, Stream::weights);
  const std::int64_t latent = options_.latent;
  const DcganOptions dcgan{options_.width, options_.batch_norm};
  // `size` is the width of an encoder's output, or of a decoder's input.
  const auto make = [&](const auto& own, const auto& built_in, std::int64_t size) {
    const VaeNetworkSizes sizes{picture[0], picture[1], picture[2], size, size};
    auto network = own ? own(sizes, rng) : built_in(frame_, size, dcgan, rng);
    require(network != nullptr, "a function in VaeNetworks returned no network");
    return network;
  };
  const VaeNetworks& own = options_.networks;

  encoder_ = add_module("encoder", make(own.encoder, dcgan_encoder, 2 * latent));
  decoder_ = add_module("decoder",
                        make(own.decoder, dcgan_decoder, latent + (baseline ? table_.size() : 0)));
  // A baseline treats the whole combination as the value of a single attribute.
  label_encoder_ = add_module(
      "label_encoder",
      std::make_shared<MainEffects>(baseline ? std::vector{table_.size()} : table_.extents(),
                                    2 * latent, 0.1, rng));
  if (!baseline) {
    prior_ = add_module("prior", std::make_shared<MultilinearMean>(table_, options_, rng));
    label_decoder_ =
        add_module("label_decoder", std::make_shared<Linear>(latent, table_.value_count(), rng));
  }
  if (options_.prior == VaePrior::vamp) {
    pseudo_logits_ = add_parameter("pseudo_logits",
                                   randn(batch_of(vamp_pseudo_pictures, frame_.padded()), rng) - 2);
  }
  if (!options_.unlabelled.empty()) {
    classifier_ =
        add_module("classifier", make(own.encoder, dcgan_encoder, table_.extents().back()));
  }
}

std::vector<Tensor> Autoencoder::network_parameters() const {
  std::vector<Tensor> all;
  for (const auto& network : {encoder_, decoder_, classifier_})
    append_parameters(all, network.get());
  return all;
}

std::vector<Tensor> Autoencoder::label_parameters() const {
  std::vector<Tensor> all;
  append_parameters(all, label_encoder_.get());
  append_parameters(all, prior_.get());
  append_parameters(all, label_decoder_.get());
  if (pseudo_logits_.defined()) all.push_back(pseudo_logits_);
  return all;
}

Tensor Autoencoder::combination_indices(std::span<const Tensor> labels) const {
  Tensor combinations = zeros(labels[0].shape(), DType::i32);
  const std::span<std::int32_t> indices = combinations.mutable_values<std::int32_t>();
  for (std::size_t mode = 0; mode < labels.size(); ++mode) {
    const auto stride = static_cast<std::int32_t>(table_.stride(mode));
    const std::span<const std::int32_t> values = labels[mode].values<std::int32_t>();
    for (std::size_t row = 0; row < indices.size(); ++row) indices[row] += stride * values[row];
  }
  return combinations;
}

Tensor Autoencoder::features(const Tensor& pictures) const {
  Tensor hidden = (*encoder_)(pictures);
  const Shape expected{pictures.shape()[0], 2 * options_.latent};
  require(hidden.shape() == expected, "the encoder gave the shape ", hidden.shape(), " instead of ",
          expected);
  return hidden;
}

Posterior Autoencoder::posterior(const Tensor& features, std::span<const Tensor> labels) const {
  if (prior_) return as_posterior(features + (*label_encoder_)(labels));
  const Tensor combinations = combination_indices(labels);
  return as_posterior(features + (*label_encoder_)({&combinations, 1}));
}

Tensor Autoencoder::decoder_input(const Tensor& codes, std::span<const Tensor> labels) const {
  return prior_ ? codes
                : concatenate({codes, one_hot(combination_indices(labels), table_.size())}, 1);
}

Tensor Autoencoder::prior_mean(std::span<const Tensor> labels) const {
  return prior_ ? (*prior_)(labels).mean : zeros({labels[0].shape()[0], options_.latent});
}

Tensor Autoencoder::prior_noise(std::int64_t count, Rng& rng) const {
  if (!pseudo_logits_.defined()) return randn({count, options_.latent}, rng);
  // The VampPrior picks a pseudo-picture at random, and draws from its posterior.
  const Tensor chosen = cast(rand({count}, rng, DType::f64) * vamp_pseudo_pictures, DType::i32);
  return as_posterior(gather(features(pseudo_pictures()), chosen)).draw(rng);
}

std::int64_t Autoencoder::pseudo_picture_count() const {
  return pseudo_logits_.defined() ? vamp_pseudo_pictures : 0;
}

}  // namespace polyad
