// Scaling a picture's stored values to levels from 0 to 255, and checking that something is then
// still visible. The white level is the stored value that becomes 255.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/pictures/picture.hpp"

namespace polyad {

/// Why a picture may have been read in a way that makes it useless for training.
enum class Flaw : std::uint8_t {
  none,
  vanished,  ///< It has a shape, but none shows on this background.
  hidden,    ///< Nearly all that is opaque in it has the background's colour.
  clipped,   ///< Over 1% of its values lie above the white level.
  dim,       ///< Nine tenths of its values, not counting pure black and white, are nearly black.
  flat,      ///< It is one colour, or nearly so.
};

struct PictureFinding {
  Flaw flaw = Flaw::none;
  int dark = 0;  ///< The greatest stored value that came out dark, to suggest as the white level.
};

/// The greatest stored value. Alpha does not count in a deep picture, where it often has more bits.
/// In an 8-bit picture, values above `most` are ignored.
int greatest_value(const DecodedPicture& picture, int most);

/// Guesses a set's white level, as the smallest of 1, 255, 1023, 4095, 16383 and 65535 that covers
/// its values. The arguments are the greatest value in its 8-bit and in its 16-bit pictures, or -1
/// if it has no such pictures. Returns 0 if the pictures need no scaling.
int white_level_for(int greatest, int greatest_deep);

/// Whether some part is plainly less than opaque. Alpha that is 0 throughout is taken for unused.
bool has_transparent_parts(const DecodedPicture& picture);

/// Makes the stored value `white` level 255, and says what is then wrong with the picture on that
/// background. Without a background it keeps its alpha, and its hidden colours are cleared.
PictureFinding set_levels(DecodedPicture& picture, int white, std::optional<Background> background);

/// Does set_levels' checks on 8-bit pixels without alpha, which need no scaling.
PictureFinding examine(std::span<const std::uint8_t> pixels, const PictureShape& shape);

}  // namespace polyad
