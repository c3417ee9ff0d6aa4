// Training with an attribute that has no labels (the paper's section 7.3). A classifier learns to
// infer it, as part of the loss.
#pragma once

#include "vae/model/autoencoder.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Adds the attribute as the last one, and hides any other of that name. Its labels are a first
/// guess, without which the classifier settles on whichever split it happens to meet first.
TrainingSet with_unlabelled_attribute(const TrainingSet& set, const VaeOptions& options);

/// Replaces the first guess by the trained classifier's choices.
TrainingSet with_inferred_labels(TrainingSet set, const Autoencoder& network);

/// Inference puts a few pictures, by mistake, into combinations that are really missing. This
/// leaves those pictures out, so that the combinations still count as missing.
TrainingSet without_strays(const TrainingSet& set);

}  // namespace polyad
