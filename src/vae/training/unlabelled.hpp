// An attribute that has no labels (the paper's section 7.3).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/autoencoder.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Adds the attribute as the last one, hiding any of that name. Its labels are a first guess:
/// without one, the second encoder settles on whichever split it happens to meet first.
TrainingSet with_unlabelled_attribute(const TrainingSet& set, const VaeOptions& options);

/// The second encoder's choice for each of these pictures.
std::vector<std::int32_t> infer_unlabelled(const Autoencoder& network, const ImageSet& images,
                                           std::span<const std::int64_t> rows);
TrainingSet with_inferred_labels(TrainingSet set, const Autoencoder& network);

/// Leaves out the few pictures that inference puts, by mistake, into a cell that is really missing.
TrainingSet without_strays(const TrainingSet& set);

}  // namespace polyad
