// The first stage after training, which finds out where the pictures' codes really lie.
#pragma once

#include "polyad/progress.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Encodes the pictures, completes the table of their means, and fits the residuals.
LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set,
                      const ProgressCallback& progress);

/// The fraction of seen combinations whose average sample is nearer to their own average picture
/// than to that of any other. The codes alone cannot show whether the decoder has learned: the
/// encoder gets the labels, and so separates the codes whatever is drawn from them.
double fraction_drawn_recognisably(const Vae& model, const TrainingSet& set);

}  // namespace polyad
