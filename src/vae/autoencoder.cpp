#include "vae/autoencoder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/shared_batch.hpp"
#include "polyad/require.hpp"
#include "vae/dcgan.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_baseline_cells = 4096;
constexpr std::int64_t pseudo_pictures = 32;
constexpr double log_var_bound = 12;  // Keeps exp(log_var) finite, whatever the pictures.
constexpr double gumbel_temperature = 0.7;

// Weights relative to the KL term's.
constexpr double label_weight = 5;
constexpr double interaction_weight = 0.05;

Frame frame_for(const Shape& picture, const VaeNetworks& networks) {
  require(!networks.encoder == !networks.decoder,
          "networks of your own need both an encoder and a decoder");
  return networks.encoder ? Frame(picture, 0) : Frame::for_dcgan(picture);
}

Posterior as_posterior(const Tensor& hidden) {
  auto [mean, unbounded] = split<2>(hidden);
  return {mean, log_var_bound * tanh(unbounded / log_var_bound)};
}

// Gumbel-softmax (Jang, Gu and Poole 2017): a one-hot draw with the gradient of a soft one.
Tensor draw_one_hot(const Tensor& logits, const BatchNoise& noise) {
  Rng rng = noise.next(logits.shape()[1]);
  const Tensor gumbel = -log(-log(clamp(rand(logits.shape(), rng), 1e-6, 1 - 1e-6)));
  const Tensor soft = softmax((logits + gumbel) / gumbel_temperature);
  return one_hot(argmax(soft), logits.shape()[1]) + (soft - soft.detach());
}

Tensor draw_codes(const Posterior& code, const BatchNoise& noise) {
  Rng rng = noise.next(code.mean.shape()[1]);
  return code.draw(rng);
}

Tensor divergence_from_uniform(const Tensor& logits) {
  const Tensor log_shares = log_softmax(logits);
  return mean(sum(exp(log_shares) * log_shares, 1)) +
         std::log(static_cast<double>(logits.shape()[1]));
}

void append_parameters(std::vector<Tensor>& all, const Module* module) {
  if (module == nullptr) return;
  for (Tensor& parameter : module->parameters()) all.push_back(std::move(parameter));
}

}  // namespace

Autoencoder::Autoencoder(CombinationTable table, const Shape& picture, VaeOptions options)
    : table_(std::move(table)),
      options_(std::move(options)),
      frame_(frame_for(picture, options_.networks)) {
  const bool baseline = is_baseline(options_.prior);
  require(!baseline || table_.cells() <= most_baseline_cells, "the ", options_.prior,
          " baseline takes at most ", most_baseline_cells, " combinations, not ", table_.cells());
  Rng rng = random_stream(options_.seed, Stream::weights);
  const std::int64_t latent = options_.latent;
  const DcganOptions dcgan{options_.width, options_.batch_norm};
  const auto make = [&](const auto& own, const auto& built_in, std::int64_t size) {
    const VaeNetworkSizes sizes{picture[0], picture[1], picture[2], size, size};
    auto network = own ? own(sizes, rng) : built_in(frame_, size, dcgan, rng);
    require(network != nullptr, "a function in VaeNetworks returned no network");
    return network;
  };
  const VaeNetworks& own = options_.networks;

  encoder_ = add_module("encoder", make(own.encoder, dcgan_encoder, 2 * latent));
  decoder_ = add_module("decoder",
                        make(own.decoder, dcgan_decoder, latent + (baseline ? table_.cells() : 0)));
  label_encoder_ = add_module(
      "label_encoder",
      std::make_shared<MainEffects>(baseline ? std::vector{table_.cells()} : table_.extents(),
                                    2 * latent, 0.1, rng));
  if (!baseline) {
    prior_ = add_module("prior", std::make_shared<MultilinearMean>(table_, options_, rng));
    label_decoder_ =
        add_module("label_decoder", std::make_shared<Linear>(latent, table_.value_count(), rng));
  }
  if (options_.prior == VaePrior::vamp) {
    pseudo_logits_ =
        add_parameter("pseudo_logits", randn(batch_of(pseudo_pictures, frame_.padded()), rng) - 2);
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

Tensor Autoencoder::cell_indices(std::span<const Tensor> labels) const {
  Tensor cells = zeros(labels[0].shape(), DType::i32);
  const std::span<std::int32_t> indices = cells.mutable_values<std::int32_t>();
  for (std::size_t mode = 0; mode < labels.size(); ++mode) {
    const auto stride = static_cast<std::int32_t>(table_.stride(mode));
    const std::span<const std::int32_t> values = labels[mode].values<std::int32_t>();
    for (std::size_t row = 0; row < indices.size(); ++row) indices[row] += stride * values[row];
  }
  return cells;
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
  const Tensor cells = cell_indices(labels);
  return as_posterior(features + (*label_encoder_)({&cells, 1}));
}

Tensor Autoencoder::decoder_input(const Tensor& codes, std::span<const Tensor> labels) const {
  return prior_ ? codes : concatenate({codes, one_hot(cell_indices(labels), table_.cells())}, 1);
}

Tensor Autoencoder::prior_mean(std::span<const Tensor> labels) const {
  return prior_ ? (*prior_)(labels).mean : zeros({labels[0].shape()[0], options_.latent});
}

Tensor Autoencoder::prior_noise(std::int64_t count, Rng& rng) const {
  if (!pseudo_logits_.defined()) return randn({count, options_.latent}, rng);
  const Tensor chosen = cast(rand({count}, rng, DType::f64) * pseudo_pictures, DType::i32);
  return as_posterior(gather(features(sigmoid(pseudo_logits_)), chosen)).draw(rng);
}

Tensor Autoencoder::label_loss(const Tensor& codes, std::span<const Tensor> labels) const {
  const Tensor logits = (*label_decoder_)(codes);
  Tensor total;
  for (std::size_t mode = 0; mode < labels.size(); ++mode) {
    const Tensor term = cross_entropy(logits_of(table_, logits, mode), labels[mode].detach());
    total = mode == 0 ? term : total + term;
  }
  return total;
}

// The paper's equation 8.
Autoencoder::Loss Autoencoder::baseline_loss(const Tensor& pictures, std::span<const Tensor> labels,
                                             const BatchNoise& noise) const {
  const bool vamp = pseudo_logits_.defined();
  const std::int64_t batch = pictures.shape()[0];
  // One pass for both, so that batch norm sees the pseudo-pictures among real ones.
  SharedBatch::set_repeated_samples(vamp ? pseudo_pictures : 0);
  const Tensor hidden =
      features(vamp ? concatenate({pictures, sigmoid(pseudo_logits_)}, 0) : pictures);
  SharedBatch::set_repeated_samples(0);
  const Posterior code = posterior(slice(hidden, 0, 0, batch), labels);
  const Tensor codes = draw_codes(code, noise);
  const Tensor reconstruction = bce_with_logits(decode(decoder_input(codes, labels)), pictures);
  const Tensor divergence =
      vamp ? mixture_divergence(code, codes,
                                as_posterior(slice(hidden, 0, batch, batch + pseudo_pictures)))
           : gaussian_kl(code.mean, code.log_var);
  return {reconstruction + options_.beta * divergence, reconstruction, divergence};
}

// The paper's equation 9. Unless the options are plain, the labels weigh more, and a penalty keeps
// the interactions from taking over what the main effects can explain.
Autoencoder::Loss Autoencoder::loss(const Tensor& pictures, LabelBatch labels, double guidance,
                                    const BatchNoise& noise) const {
  if (!prior_) return baseline_loss(pictures, labels, noise);
  const double beta = options_.beta;
  Tensor inference;
  if (classifier_) {
    const Tensor logits = classify(pictures);
    inference = divergence_from_uniform(logits) +
                guidance * label_weight * cross_entropy(logits, labels.back());
    labels.back() = draw_one_hot(logits, noise);
  }

  const Posterior code = posterior(features(pictures), labels);
  const Tensor codes = draw_codes(code, noise);
  const auto [centre, interaction] = (*prior_)(labels);
  const Tensor reconstruction = bce_with_logits(decode(codes), pictures);
  const Tensor divergence = gaussian_kl(code.mean, code.log_var, centre);

  Tensor total = reconstruction + beta * divergence +
                 (options_.plain ? 1 : beta * label_weight) * label_loss(codes, labels);
  if (!options_.plain && interaction.defined()) {
    total = total + beta * interaction_weight * mean(sum(square(interaction), 1));
  }
  if (classifier_) total = total + beta * inference;
  return {total, reconstruction, divergence};
}

}  // namespace polyad
