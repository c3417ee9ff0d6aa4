// Equation numbers are those of Georgopoulos, Chrysos, Pantic and Panagakis (2020). As there, x is
// a picture, y its labels and z its latent code.
#include "vae/loss.hpp"

#include <cmath>
#include <span>
#include <utility>

#include "polyad/ops.hpp"

namespace polyad {
namespace {

// These two weights are relative to that of the KL term.
constexpr double label_weight = 5;
constexpr double interaction_weight = 0.05;

// A lower one makes the soft draws in draw_one_hot() more nearly one-hot.
constexpr double gumbel_temperature = 0.7;

Tensor draw_codes(const Posterior& q, BatchNoise& noise) {
  return q.codes_from(noise.normal(q.mean.shape(), q.mean.dtype()));
}

// -log p(y | z): the sum of the attributes' cross-entropies.
Tensor label_loss(const Autoencoder& network, const Tensor& z, std::span<const Tensor> y) {
  const Tensor logits = network.decode_labels(z);
  Tensor total;
  for (std::size_t attribute = 0; attribute < y.size(); ++attribute) {
    // A drawn label (see unlabelled_loss) is a fixed target here, and gets no gradient.
    const Tensor term =
        cross_entropy(logits_of(network.table(), logits, attribute), y[attribute].detach());
    total = attribute == 0 ? term : total + term;
  }
  return total;
}

// The loss of MLC-VAE, which is equation 9 with its sign changed:
//
//   -log p(x | z) + beta KL(q(z | x, y) || N(M(y), I)) - log p(y | z),   with z drawn from q.
//
//   q(z | x, y)   the encoder's Gaussian over the codes
//   p(x | z)      the decoder: a Bernoulli distribution for each pixel and channel, or a Gaussian
//   M(y)          the prior's mean: a learned vector for each label (the main effects), plus terms
//                 that depend on several labels (the interaction); see model/priors.hpp
//   p(y | z)      a classifier that recovers the labels from the code
//   beta          the weight of the KL term
//
// That is the whole loss with the option `plain`. The default loss is at the function's end.
//
// x is [batch, height, width, channels], and y has a tensor for each attribute. z, M(y), and q's
// mean and log variance are [batch, latent]. Each term is summed over a picture and averaged over
// the batch.
Loss negative_elbo(const Autoencoder& network, const Tensor& x, std::span<const Tensor> y,
                   BatchNoise& noise) {
  const double beta = network.options().beta;
  const Posterior q = network.posterior(network.features(x), y);
  const Tensor z = draw_codes(q, noise);
  const auto [prior_mean, interaction] = (*network.multilinear_mean())(y);

  const Tensor reconstruction = reconstruction_loss(network.options(), network.decode(z), x);
  const Tensor divergence = gaussian_kl(q.mean, q.log_var, prior_mean);
  const Tensor labels = label_loss(network, z, y);
  if (network.options().plain) {
    return {reconstruction + beta * divergence + labels, reconstruction, divergence};
  }

  // Polyad departs from the paper in two ways. The labels weigh more, and a penalty keeps M(y)'s
  // interactions from taking over what its main effects can explain.
  Tensor total = reconstruction + beta * divergence + beta * label_weight * labels;
  if (interaction.defined()) {
    total = total + beta * interaction_weight * mean(sum(square(interaction), 1));
  }
  return {total, reconstruction, divergence};
}

// ---- An attribute without labels (section 7.3)

// logits [batch, values] -> KL(softmax(logits) || uniform), as a mean over the batch.
Tensor divergence_from_uniform(const Tensor& logits) {
  const Tensor log_probabilities = log_softmax(logits);
  return mean(sum(exp(log_probabilities) * log_probabilities, 1)) +
         std::log(static_cast<double>(logits.shape()[1]));
}

// Gumbel-softmax (Jang, Gu and Poole 2017): logits [batch, values] -> one-hot draws of the same
// shape, which pass on the gradient of soft ones.
Tensor draw_one_hot(const Tensor& logits, BatchNoise& noise) {
  const Tensor gumbel = -log(-log(clamp(noise.uniform(logits.shape()), 1e-6, 1 - 1e-6)));
  const Tensor soft = softmax((logits + gumbel) / gumbel_temperature);
  return one_hot(argmax(soft), logits.shape()[1]) + (soft - soft.detach());
}

// The last attribute is a second latent variable, with a uniform prior. A classifier gives its
// posterior, and a draw from that serves as the label.
Loss unlabelled_loss(const Autoencoder& network, const Tensor& x, LabelBatch y, double guess_weight,
                     BatchNoise& noise) {
  const Tensor logits = network.classify(x);
  const Tensor classifier_loss = divergence_from_uniform(logits) +
                                 guess_weight * label_weight * cross_entropy(logits, y.back());
  y.back() = draw_one_hot(logits, noise);
  Loss loss = negative_elbo(network, x, y, noise);
  loss.total = loss.total + network.options().beta * classifier_loss;
  return loss;
}

// ---- The baselines

// The loss of a conditional VAE, which is equation 8 with its sign changed:
//
//   -log p(x | z, y) + beta KL(q(z | x, y) || p(z)).
//
// p(z) is N(0, I), or else the VampPrior (Tomczak and Welling 2018): the mixture of the posteriors
// of a few learned pseudo-pictures.
Loss baseline_loss(const Autoencoder& network, const Tensor& x, std::span<const Tensor> y,
                   BatchNoise& noise) {
  const std::int64_t batch = x.shape()[0], pseudo = network.pseudo_picture_count();
  // Both kinds pass the encoder together, so that batch norm sees pseudo-pictures among real ones.
  const Tensor features =
      network.features(pseudo > 0 ? concatenate({x, network.pseudo_pictures()}, 0) : x);
  const Posterior q = network.posterior(slice(features, 0, 0, batch), y);
  const Tensor z = draw_codes(q, noise);

  const Tensor reconstruction =
      reconstruction_loss(network.options(), network.decode(network.decoder_input(z, y)), x);
  const Tensor divergence =
      pseudo > 0 ? mixture_divergence(q, z, as_posterior(slice(features, 0, batch, batch + pseudo)))
                 : gaussian_kl(q.mean, q.log_var);
  return {reconstruction + network.options().beta * divergence, reconstruction, divergence};
}

}  // namespace

Tensor reconstruction_loss(const VaeOptions& options, const Tensor& logits,
                           const Tensor& pictures) {
  return options.gaussian_pixels ? squared_error(sigmoid(logits), pictures)
                                 : bce_with_logits(logits, pictures);
}

Loss vae_loss(const Autoencoder& network, const Tensor& pictures, LabelBatch labels,
              double guess_weight, BatchNoise noise) {
  const VaeOptions& options = network.options();
  if (is_baseline(options.prior)) return baseline_loss(network, pictures, labels, noise);
  if (options.unlabelled.empty()) return negative_elbo(network, pictures, labels, noise);
  return unlabelled_loss(network, pictures, std::move(labels), guess_weight, noise);
}

// This is E log q(z) - log p(z). The terms in log(2 pi) cancel.
Tensor mixture_divergence(const Posterior& posterior, const Tensor& codes,
                          const Posterior& components) {
  // [batch, components, latent]
  const Tensor offsets = reshape(codes, {codes.shape()[0], 1, -1}) - components.mean;
  const Tensor log_densities =
      -0.5 * sum(square(offsets) * exp(-components.log_var) + components.log_var, 2);
  const double log_count = std::log(static_cast<double>(components.mean.shape()[0]));
  return mean(-0.5 * sum(posterior.log_var + 1, 1) - logsumexp(log_densities) + log_count);
}

Tensor BatchNoise::normal(const Shape& shape, DType dtype) {
  Rng rng = next(shape[1]);
  return randn(shape, rng, dtype);
}

Tensor BatchNoise::uniform(const Shape& shape) {
  Rng rng = next(shape[1]);
  return rand(shape, rng);
}

// Takes the whole batch's numbers from rng_, and returns a generator at the slice's first one.
Rng BatchNoise::next(std::int64_t numbers_per_picture) {
  Rng slice = rng_;
  slice.seek(rng_.position() + first_ * numbers_per_picture);
  rng_.seek(rng_.position() + batch_size_ * numbers_per_picture);
  return slice;
}

}  // namespace polyad
