// The structure of PNG and JPEG files. It is checked before stb sees them, because stb silently
// accepts many damaged files, and which ones depends on its version.
#pragma once

#include <string>
#include <string_view>

#include "io/pictures/picture.hpp"

namespace polyad {

struct Container {
  PictureShape shape;   ///< As stored, before any turning.
  int orientation = 1;  ///< EXIF's, from 1 (upright) to 8.
  /// For a JPEG file, the segments that decoding needs, without the end marker. Empty for a PNG.
  std::string segments;
};

/// Throws InputError for a damaged file, for a variant that cannot be read, and for other formats.
Container check_container(std::string_view bytes, std::string_view source);
Container check_jpeg(std::string_view bytes, std::string_view source);

int exif_orientation(std::string_view exif);

}  // namespace polyad
