// Reading pictures, of which each rank takes one stretch.
#pragma once

#include <string>

#include "polyad/files.hpp"
#include "polyad/images.hpp"

namespace polyad {

/// read_images, for the bytes of one file.
ImageSet parse_images(const Bytes& file, const ImageOptions& options, const std::string& name);

}  // namespace polyad
