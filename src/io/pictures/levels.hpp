// What a picture's levels mean: which is white, and whether anything is left to see.
#pragma once

#include <cstdint>
#include <span>

#include "io/pictures/picture.hpp"

namespace polyad {

/// Why a picture might train as nonsense.
enum class Flaw : std::uint8_t {
  none,
  vanished,  ///< It has a shape, but none shows on this background.
  hidden,    ///< Nearly all that is opaque in it has the background's colour.
  clipped,   ///< Over 1% of its values lie above the white level.
  dim,       ///< Black and white apart, nine tenths of its values became the lowest 16 levels.
  flat,      ///< It is one colour, or nearly so.
};

struct PictureFinding {
  Flaw flaw = Flaw::none;
  int dark = 0;  ///< The greatest stored value seen that came out dark: a white level to propose.
};

/// The greatest stored value. Alpha does not count in a deep picture, where it often has more bits.
/// An 8-bit picture's values count up to `most`.
int greatest_value(const Picture& picture, int most);

/// The least usual white level that holds a set's greatest values, given apart for its 8-bit and
/// its deep pictures, or as -1 if it has none. 0 leaves the pictures as they are.
int white_level_for(int greatest, int greatest_deep);

/// Makes the stored value `white` level 255, and says what is then wrong with the picture.
PictureFinding set_levels(Picture& picture, int white, Background background);

/// For 8-bit pixels without alpha, which stay as they are.
PictureFinding examine(std::span<const std::uint8_t> pixels, const PictureShape& shape);

}  // namespace polyad
