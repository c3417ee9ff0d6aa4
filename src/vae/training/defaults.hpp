// Choosing the options that a user has left open.
#pragma once

#include "polyad/vae.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// The reconstruction loss of a decoder that always draws the average picture, less that of a
/// perfect decoder, in nats per picture.
double explainable_nats(const TrainingSet& set);

/// Those of the options, or else as many as suit their effort and this many pictures.
std::int64_t epochs_for(const VaeOptions& options, std::int64_t pictures);

/// How many steps against a critic should follow this many of training.
std::int64_t sharpening_steps(const VaeOptions& options, const TrainingSet& set,
                              std::int64_t training_steps);

inline bool guesses_labels(const VaeOptions& options) {
  return options.guess_labels && !options.plain && options.unlabelled.empty();
}

/// Fills in each 0 from the data.
VaeOptions choose_settings(VaeOptions options, const TrainingSet& set);

/// Fills in each 0 from an earlier run's options.
VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options);

}  // namespace polyad
