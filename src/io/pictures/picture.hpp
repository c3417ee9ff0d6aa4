// One picture: decoding it, and bringing it to a set's size and colours.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

struct PictureShape {
  std::int64_t height = 0, width = 0;
  std::int64_t channels = 0;  ///< Grey, grey with alpha, RGB, or RGB with alpha.

  std::int64_t bytes() const { return height * width * channels; }
  bool has_alpha() const { return channels % 2 == 0; }
  bool operator==(const PictureShape&) const = default;
};

/// Width first, as pictures are described: "178x218".
std::string to_string(const PictureShape& shape);
void require_within_limits(const PictureShape& shape, std::string_view source);

struct Picture {
  PictureShape shape;
  std::vector<std::uint8_t> pixels;
};

/// PNG, JPEG, BMP or PNM, by its contents: upright, with 8 bits a channel.
Picture decode_picture(std::string_view bytes, std::string_view source);
/// What decode_picture would give, without decoding. Alpha from a colour key may not show yet.
PictureShape peek_picture(std::string_view bytes, std::string_view source);

bool is_pnm(std::string_view bytes);
PictureShape peek_pnm(std::string_view bytes, std::string_view source);
Picture decode_pnm(std::string_view bytes, std::string_view source);

/// Throws for the damage that stb would pass over: a file cut short, or a wrong checksum. Returns
/// the EXIF orientation, from 1 (upright) to 8.
int check_container(std::string_view bytes, std::string_view source);

/// Crops as the options say, converts the colours and scales, into `target.bytes()` at `out`.
void fit_picture(const Picture& picture, const PictureShape& target, const ImageOptions& options,
                 std::uint8_t* out);

}  // namespace polyad
