// Finding labels when the caller gives none: in a file beside the pictures, or in the folders'
// names.
#pragma once

#include <string>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

/// One attribute for each level of folders, except for levels such as train/ and test/.
Labels labels_of_folders(const ImageSet& images, const LabelOptions& options);

}  // namespace polyad
