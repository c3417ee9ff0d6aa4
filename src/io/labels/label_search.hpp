// Labels that no one has named: a file that lies with the pictures, or the folders' names.
#pragma once

#include <string>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

/// One attribute for each level of folders, except for levels such as train/ and test/.
Labels labels_of_folders(const ImageSet& images, const LabelOptions& options);

}  // namespace polyad
