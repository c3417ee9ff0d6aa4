// Choosing the options that a user has left open.
#pragma once

#include "polyad/vae.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Fills in each 0 from the data.
VaeOptions choose_settings(VaeOptions options, const TrainingSet& set);

/// Fills in each 0 from an earlier run's options.
VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options);

}  // namespace polyad
