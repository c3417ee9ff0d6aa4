// Labels that are parts of the pictures' file names.
#pragma once

#include "polyad/images.hpp"

namespace polyad {

/// One column for each field of `options.name_pattern`.
Labels labels_of_names(const ImageSet& images, const LabelOptions& options);

}  // namespace polyad
