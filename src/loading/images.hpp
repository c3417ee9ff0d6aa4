// Reading pictures that are already an array in memory.
#pragma once

#include <string>

#include "io/arrays/array.hpp"
#include "polyad/images.hpp"

namespace polyad {

/// As parse_images() for an NPY file of this array. Pixels that need no change are not copied.
ImageSet images_of_array(const Array& array, const ImageOptions& options, const std::string& name);

}  // namespace polyad
