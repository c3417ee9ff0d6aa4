// The stage after training: where the pictures' codes really lie.
#pragma once

#include "vae/state.hpp"
#include "vae/training_set.hpp"

namespace polyad {

/// Encodes the pictures, completes the table of their means, and fits the residuals.
LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set,
                      const ProgressCallback& progress);

}  // namespace polyad
