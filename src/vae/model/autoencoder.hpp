// Everything that a VAE learns: its encoder, its decoder and its prior. vae/loss.cpp trains them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "vae/combinations.hpp"
#include "vae/model/frame.hpp"
#include "vae/model/priors.hpp"

namespace polyad {

/// The baselines give the combination to the decoder, and have no M(y) and no label decoder.
inline bool is_baseline(VaePrior prior) {
  return prior == VaePrior::cvae || prior == VaePrior::vamp;
}

/// q(z | x, y): for each picture, a Gaussian with a diagonal covariance.
struct Posterior {
  Tensor mean, log_var;  ///< [batch, latent]

  /// noise [batch, latent], drawn from N(0, I) -> codes [batch, latent]. This is the
  /// reparameterisation trick, which lets the gradient reach the mean and the variance.
  Tensor codes_from(const Tensor& noise) const { return mean + noise * exp(0.5 * log_var); }
  Tensor draw(Rng& rng) const { return codes_from(randn_like(mean, rng)); }
};

/// Splits features [batch, 2 * latent] into a mean and a bounded log variance.
Posterior as_posterior(const Tensor& features);

/// Below, pictures are [batch, height, width, channels] in [0, 1], padded by frame(). Codes are
/// [batch, latent], and labels are as in LabelBatch.
class Autoencoder : public Module {
 public:
  /// The options must have every choice filled in. An unlabelled attribute is the table's last.
  Autoencoder(CombinationTable table, const Shape& picture, VaeOptions options);

  const CombinationTable& table() const { return table_; }
  const Frame& frame() const { return frame_; }
  const VaeOptions& options() const { return options_; }

  /// pictures -> [batch, 2 * latent]: what the encoder finds before it is told their labels.
  Tensor features(const Tensor& pictures) const;
  /// Adds a learned vector for each label to the features.
  Posterior posterior(const Tensor& features, std::span<const Tensor> labels) const;
  /// pictures -> the logits of the unlabelled attribute, [batch, its values].
  Tensor classify(const Tensor& pictures) const { return (*classifier_)(pictures); }

  /// The codes themselves. A baseline gets the combination too, as a one-hot row after each code.
  Tensor decoder_input(const Tensor& codes, std::span<const Tensor> labels) const;
  /// p(x | z): decoder_input() -> the logits of the pictures.
  Tensor decode(const Tensor& input) const { return (*decoder_)(input); }
  /// p(y | z): codes -> logits [batch, all attributes' values]. The baselines lack it.
  Tensor decode_labels(const Tensor& codes) const { return (*label_decoder_)(codes); }

  const MultilinearMean* multilinear_mean() const { return prior_.get(); }  ///< Null for baselines.
  /// labels -> [batch, latent]: M(y), or zeros for a baseline.
  Tensor prior_mean(std::span<const Tensor> labels) const;
  /// [count, latent]: draws from the prior, with prior_mean() taken away.
  Tensor prior_noise(std::int64_t count, Rng& rng) const;
  /// The VampPrior's learned pictures. Every other prior has a count of 0.
  std::int64_t pseudo_picture_count() const;
  Tensor pseudo_pictures() const { return sigmoid(pseudo_logits_); }

  const Module& encoder() const { return *encoder_; }
  std::vector<Tensor> decoder_parameters() const { return decoder_->parameters(); }
  /// Those of the encoder, the decoder and the classifier.
  std::vector<Tensor> network_parameters() const;
  /// All the others. They are few and end far from where they start, so they get a higher rate.
  std::vector<Tensor> label_parameters() const;

 private:
  /// labels -> i32 [batch]
  Tensor combination_indices(std::span<const Tensor> labels) const;

  CombinationTable table_;
  VaeOptions options_;
  Frame frame_;
  std::shared_ptr<Layer> encoder_, decoder_, classifier_, label_decoder_;
  std::shared_ptr<MainEffects> label_encoder_;
  std::shared_ptr<MultilinearMean> prior_;
  Tensor pseudo_logits_;
};

}  // namespace polyad
