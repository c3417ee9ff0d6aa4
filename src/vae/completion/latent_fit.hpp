// Finding out where the pictures' codes really lie.
#pragma once

#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Encodes the pictures, completes the table of their means, and fits the residuals. The trust is
/// left unknown.
LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set);

}  // namespace polyad
