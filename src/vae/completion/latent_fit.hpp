// The stage after training: where the pictures' codes really lie.
#pragma once

#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Encodes the pictures, completes the table of their means, and fits the residuals. Both
/// functions here are collective.
LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set,
                      const ProgressCallback& progress);

/// The share of seen cells whose average sample is nearer to their own average picture than to any
/// other cell's. The codes alone cannot tell: the labels put them in place, whatever is drawn.
double share_drawn_apart(const Vae& model, const TrainingSet& set);

}  // namespace polyad
