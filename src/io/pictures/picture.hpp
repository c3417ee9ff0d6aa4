// One picture: decoding it, and bringing it to a set's size and colours.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

struct PictureShape {
  std::int64_t height = 0, width = 0;
  std::int64_t channels = 0;  ///< Grey, grey with alpha, RGB, or RGB with alpha.
  bool is_deep = false;  ///< Its values have 16 bits, and the file does not say which is white.

  std::int64_t bytes() const { return height * width * channels; }
  bool has_alpha() const { return channels % 2 == 0; }
  std::int64_t colours() const { return channels >= 3 ? 3 : 1; }
  bool operator==(const PictureShape&) const = default;
};

/// Width first, as pictures are described: "178x218".
std::string to_string(const PictureShape& shape);
void require_within_limits(const PictureShape& shape, std::string_view source);

struct DecodedPicture {
  PictureShape shape;
  std::vector<std::uint8_t> pixels;  ///< [height, width, channels]
  std::vector<std::uint16_t> deep;   ///< The 16-bit values as stored, if shape.is_deep.
};

/// Decodes a PNG, JPEG, BMP or PNM file, recognised by its contents, and applies its orientation.
DecodedPicture decode_picture(std::string_view bytes, std::string_view source);
/// The shape that decode_picture would give, from the header alone.
PictureShape peek_picture(std::string_view bytes, std::string_view source);

bool is_pnm(std::string_view bytes);
PictureShape peek_pnm(std::string_view bytes, std::string_view source);
DecodedPicture decode_pnm(std::string_view bytes, std::string_view source);

PictureShape peek_bmp(std::string_view bytes, std::string_view source);
DecodedPicture decode_bmp(std::string_view bytes, std::string_view source);

/// The level that results from drawing a pixel of this level and opacity over the background.
inline int blended(int level, int alpha, Background background) {
  if (background == Background::ignore) return level;
  const int behind = background == Background::black  ? 0
                     : background == Background::grey ? 128
                                                      : 255;
  return (level * alpha + behind * (255 - alpha) + 127) / 255;
}

/// Makes the pixels whose alpha is 0 black. The last of their `channels` is alpha.
void clear_hidden_colours(std::span<std::uint8_t> pixels, std::int64_t channels);

/// Crops as the options say, converts the colours and scales, into out [height, width, channels] of
/// the target's shape. A target with alpha needs a picture whose hidden colours are cleared.
void fit_picture(const DecodedPicture& picture, const PictureShape& target,
                 const ImageOptions& options, std::uint8_t* out);

}  // namespace polyad
