// The structure of PNG and JPEG files. It is checked before stb sees them, because stb passes over
// much damage in silence, and each of its versions over other damage.
#pragma once

#include <string>
#include <string_view>

#include "io/pictures/picture.hpp"

namespace polyad {

struct Container {
  PictureShape shape;   ///< As stored, before any turning.
  int orientation = 1;  ///< EXIF's, from 1 (upright) to 8.
  /// Of a JPEG file: only the segments that make the pixels, without the end marker.
  std::string segments;
};

/// Throws InputError for a damaged file, for a variant that cannot be read, and for other formats.
Container check_container(std::string_view bytes, std::string_view source);
Container check_jpeg(std::string_view bytes, std::string_view source);

int exif_orientation(std::string_view exif);

}  // namespace polyad
