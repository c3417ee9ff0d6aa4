// The loss that a VAE is trained on: the negative evidence lower bound (ELBO).
#pragma once

#include <cstdint>

#include "polyad/random.hpp"
#include "polyad/tensor.hpp"
#include "vae/model/autoencoder.hpp"

namespace polyad {

/// The random numbers of one training step. A picture's numbers depend only on its place in the
/// batch, so the loss of a slice of the batch uses the same ones as the loss of all of it.
class BatchNoise {
 public:
  /// For the pictures from `first` on, of a batch of `batch_size`.
  BatchNoise(Rng rng, std::int64_t first, std::int64_t batch_size)
      : rng_(rng), first_(first), batch_size_(batch_size) {}

  /// The shapes are [pictures, numbers for each].
  Tensor normal(const Shape& shape, DType dtype);
  Tensor uniform(const Shape& shape);

 private:
  Rng next(std::int64_t numbers_per_picture);

  Rng rng_;
  std::int64_t first_, batch_size_;
};

/// Scalars, each a mean over the pictures. Only `total` is trained on.
struct Loss {
  Tensor total, reconstruction, divergence;
};

/// -log p(x | z), up to a constant, given the decoder's logits. It is a mean over the batch.
Tensor reconstruction_loss(const VaeOptions& options, const Tensor& logits, const Tensor& pictures);

/// pictures [batch, height, width, channels] in [0, 1], and their labels -> the loss that belongs
/// to the network's prior.
///
/// If the last attribute is unlabelled, its entry in `labels` is only a first guess. The classifier
/// that infers the attribute is taught that guess with the weight `guess_weight`.
Loss vae_loss(const Autoencoder& network, const Tensor& pictures, LabelBatch labels,
              double guess_weight, BatchNoise noise);

/// KL(posterior || an even mixture of the components), as a mean over the batch. It is estimated
/// from `codes` [batch, latent], which holds one draw from each picture's posterior.
Tensor mixture_divergence(const Posterior& posterior, const Tensor& codes,
                          const Posterior& components);

}  // namespace polyad
