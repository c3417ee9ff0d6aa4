// Bringing one picture to a set's size and channels.
#include <algorithm>
#include <new>

#include "io/pictures/picture.hpp"

#define STB_IMAGE_RESIZE_STATIC
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STBIR_ASSERT(condition)
#if __has_include(<stb/stb_image_resize2.h>)
#define POLYAD_STB_RESIZE_2
#include <stb/stb_image_resize2.h>
#else
#include <stb/stb_image_resize.h>
#endif

namespace polyad {
namespace {

/// The central part to keep: within the crop, and in the target's proportions.
PictureShape kept_part(const PictureShape& whole, const PictureShape& target,
                       const ImageOptions& options) {
  const auto cropped = [](std::int64_t side, std::int64_t crop) {
    return crop > 0 ? std::min(side, crop) : side;
  };
  const auto scaled = [](std::int64_t side, std::int64_t times, std::int64_t over) {
    return std::max<std::int64_t>(1, (side * times + over / 2) / over);
  };
  const std::int64_t height = cropped(whole.height, options.crop_height);
  const std::int64_t width = cropped(whole.width, options.crop_width);
  return {std::min(height, scaled(width, target.height, target.width)),
          std::min(width, scaled(height, target.width, target.height)), target.channels};
}

void convert_row(const std::uint8_t* in, const PictureShape& from, const PictureShape& to,
                 Background background, std::uint8_t* out) {
  if (from.channels == to.channels) {
    std::copy_n(in, to.width * to.channels, out);
    return;
  }
  for (std::int64_t x = 0; x < to.width; ++x, in += from.channels) {
    const auto channel = [&](int index) -> int {
      const int level = in[from.channels >= 3 ? index : 0];
      return from.has_alpha() ? blended(level, in[from.channels - 1], background) : level;
    };
    if (to.has_alpha()) {
      for (int c = 0; c < 3; ++c) *out++ = in[from.channels >= 3 ? c : 0];
      *out++ = from.has_alpha() ? in[from.channels - 1] : 255;
    } else if (to.channels == 3) {
      for (int c = 0; c < 3; ++c) *out++ = static_cast<std::uint8_t>(channel(c));
    } else {  // ITU-R 601 luma: 0.299, 0.587 and 0.114, in 16 bits.
      *out++ = static_cast<std::uint8_t>(
          (19595 * channel(0) + 38470 * channel(1) + 7471 * channel(2) + 32768) >> 16);
    }
  }
}

/// Bicubic, with the filter widened when shrinking, so that every source pixel counts. stb
/// weights colours by their alpha, which keeps outlines free of a dark fringe.
void scale(const DecodedPicture& picture, const PictureShape& to, std::uint8_t* out) {
  const auto narrow = [](std::int64_t value) { return static_cast<int>(value); };
  const PictureShape& from = picture.shape;
#ifdef POLYAD_STB_RESIZE_2
  const auto layout = to.has_alpha() ? STBIR_RGBA : to.channels == 3 ? STBIR_RGB : STBIR_1CHANNEL;
  const bool is_done =
      stbir_resize(picture.pixels.data(), narrow(from.width), narrow(from.height), 0, out,
                   narrow(to.width), narrow(to.height), 0, layout, STBIR_TYPE_UINT8,
                   STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM) != nullptr;
#else
  const bool is_done =
      stbir_resize_uint8_generic(picture.pixels.data(), narrow(from.width), narrow(from.height), 0,
                                 out, narrow(to.width), narrow(to.height), 0, narrow(to.channels),
                                 to.has_alpha() ? 3 : STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr) != 0;
#endif
  if (!is_done) throw std::bad_alloc();
  if (to.has_alpha()) clear_hidden_colours(std::span(out, to.bytes()), to.channels);
}

}  // namespace

void clear_hidden_colours(std::span<std::uint8_t> pixels, std::int64_t channels) {
  for (std::int64_t at = 0; at < std::ssize(pixels); at += channels) {
    if (pixels[at + channels - 1] == 0) std::fill_n(&pixels[at], channels, 0);
  }
}

void fit_picture(const DecodedPicture& picture, const PictureShape& target,
                 const ImageOptions& options, std::uint8_t* out) {
  const PictureShape& whole = picture.shape;
  DecodedPicture part{kept_part(whole, target, options)};
  const bool needs_scaling = part.shape != target;
  if (needs_scaling) part.pixels.resize(part.shape.bytes());
  std::uint8_t* rows = needs_scaling ? part.pixels.data() : out;
  const std::int64_t top = (whole.height - part.shape.height) / 2;
  const std::int64_t left = (whole.width - part.shape.width) / 2;
  for (std::int64_t y = 0; y < part.shape.height; ++y) {
    convert_row(&picture.pixels[((top + y) * whole.width + left) * whole.channels], whole,
                part.shape, options.background, rows + y * part.shape.width * target.channels);
  }
  if (needs_scaling) scale(part, target, out);
}

}  // namespace polyad
