// Uncompressed BMP. stb is not used, because every version of it misreads some kind of header,
// palette or gap before the pixels.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "io/files/byte_order.hpp"
#include "io/pictures/picture.hpp"

namespace polyad {
namespace {

class BmpReader {
 public:
  BmpReader(std::string_view bytes, std::string_view source) : file_{bytes, source} {
    const std::int64_t header = field(14, 4), start = field(10, 4);
    const bool is_os2 = header == 12;
    require(is_os2 || (header >= 40 && header <= 124), source, " is a BMP with a header of ",
            header, " bytes, which cannot be read; convert it to PNG");
    const std::int64_t height = is_os2 ? field(20, 2) : static_cast<std::int32_t>(field(22, 4));
    is_top_first_ = height < 0;
    shape_ = {std::abs(height), field(18, is_os2 ? 2 : 4), 3};
    require_within_limits(shape_, source);
    bits_ = field(is_os2 ? 24 : 28, 2);
    constexpr int rgb_masks = 3, rgba_masks = 6;
    const std::int64_t packing = is_os2 ? 0 : field(30, 4);
    const bool has_masks = bits_ >= 16 && (packing == rgb_masks || packing == rgba_masks);
    require(packing == 0 || has_masks, source, " is a compressed BMP; convert it to PNG");
    require(bits_ == 24 || (bits_ <= 32 && std::has_single_bit<std::uint64_t>(bits_)), source,
            " is a BMP of ", bits_, " bits a pixel, which cannot be read; convert it to PNG");

    if (bits_ == 16) masks_ = {0x7C00, 0x03E0, 0x001F};
    const int masks = !has_masks ? 0 : header >= 56 || packing == rgba_masks ? 4 : 3;
    for (int c = 0; c < masks; ++c) masks_[c] = file_.integer(54 + 4 * c, 4);
    require(masks_[0] != 0 && masks_[1] != 0 && masks_[2] != 0, source,
            " is damaged: a colour has no bits");
    if (masks_[3] != 0) shape_.channels = 4;

    const std::int64_t palette =
        14 + std::max<std::int64_t>(header, masks > 0 ? 40 + 4 * masks : 0);
    entry_bytes_ = is_os2 ? 3 : 4;
    require(start >= palette + (bits_ <= 8 ? entry_bytes_ : 0), source,
            " is damaged: its pixels start within its header");
    palette_ = file_.slice(palette, start - palette);
    stride_ = (shape_.width * bits_ + 31) / 32 * 4;
    rows_ = file_.slice(start, (shape_.height - 1) * stride_ + (shape_.width * bits_ + 7) / 8);
  }

  const PictureShape& shape() const { return shape_; }

  DecodedPicture decode() const {
    DecodedPicture picture{shape_, std::vector<std::uint8_t>(shape_.bytes())};
    std::uint8_t* out = picture.pixels.data();
    int opacity = 0;
    for (std::int64_t y = 0; y < shape_.height; ++y) {
      const char* row = &rows_[(is_top_first_ ? y : shape_.height - 1 - y) * stride_];
      for (std::int64_t x = 0; x < shape_.width; ++x) {
        const std::uint64_t colour = colour_at(row, x);
        for (int c = 0; c < shape_.channels; ++c) *out++ = level(colour, masks_[c]);
        opacity |= out[-1];
      }
    }
    // Some programs declare an alpha channel and never fill it.
    if (shape_.has_alpha() && opacity == 0) {
      for (std::int64_t at = 3; at < shape_.bytes(); at += 4) picture.pixels[at] = 255;
    }
    return picture;
  }

 private:
  std::int64_t field(int at, int size) const {
    return static_cast<std::int64_t>(file_.integer(at, size));
  }

  static std::uint8_t level(std::uint64_t colour, std::uint64_t mask) {
    const int shift = std::countr_zero(mask);
    const std::uint64_t value = (colour & mask) >> shift, most = mask >> shift;
    return static_cast<std::uint8_t>(most == 255 ? value : value * 255 / most);
  }

  std::uint64_t colour_at(const char* row, std::int64_t x) const {
    std::uint64_t value = 0;
    for (std::int64_t i = (bits_ - 1) / 8; i >= 0; --i)
      value = value << 8 | static_cast<unsigned char>(row[x * bits_ / 8 + i]);
    if (bits_ > 8) return value;
    const std::uint64_t index = (value >> (8 - bits_ - x * bits_ % 8)) & ((1 << bits_) - 1);
    const FieldReader palette{palette_, file_.source};
    return palette.holds(index * entry_bytes_, 3) ? palette.integer(index * entry_bytes_, 3) : 0;
  }

  FieldReader file_;
  PictureShape shape_;
  bool is_top_first_ = false;
  std::int64_t bits_ = 0, stride_ = 0, entry_bytes_ = 0;
  std::array<std::uint64_t, 4> masks_{0xFF0000, 0xFF00, 0xFF};  // Red, green, blue and alpha.
  std::string_view palette_, rows_;
};

}  // namespace

PictureShape peek_bmp(std::string_view bytes, std::string_view source) {
  return BmpReader(bytes, source).shape();
}

DecodedPicture decode_bmp(std::string_view bytes, std::string_view source) {
  return BmpReader(bytes, source).decode();
}

}  // namespace polyad
