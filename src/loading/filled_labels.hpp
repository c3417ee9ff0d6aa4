// The labels of pictures that `polyad vae fill` drew into a folder within a set.
#pragma once

#include <functional>

#include "polyad/images.hpp"

namespace polyad {

/// Such pictures take their labels from the labels.csv beside them. `read_own` labels the others,
/// as if they were alone, and so decides the attributes and their values. Collective.
Labels with_filled_labels(const ImageSet& images, const Ranks& ranks,
                          const std::function<Labels(const ImageSet&)>& read_own);

}  // namespace polyad
