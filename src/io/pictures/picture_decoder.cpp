#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>
#include <new>

#include "io/byte_order.hpp"
#include "io/limits.hpp"
#include "io/pictures/picture.hpp"

namespace polyad {
namespace {

/// stb lets a small PNG's packed data grow without bound, so its memory is rationed.
struct DecoderMemory {
  std::size_t largest_block = 0;
  bool ran_out = false;

  void* resize(void* block, std::size_t size) {
    if (size > largest_block) return nullptr;
    // Zeros, because a damaged file can make stb read what it never wrote.
    void* resized = block == nullptr ? std::calloc(size + 1, 1) : std::realloc(block, size + 1);
    ran_out = ran_out || resized == nullptr;
    return resized;
  }
};

thread_local DecoderMemory decoder_memory;

}  // namespace
}  // namespace polyad

#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ASSERT(condition)
#define STBI_MALLOC(size) polyad::decoder_memory.resize(nullptr, size)
#define STBI_REALLOC(block, size) polyad::decoder_memory.resize(block, size)
#define STBI_FREE(block) std::free(block)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"  // stb casts these macros.
#include <stb/stb_image.h>
#pragma GCC diagnostic pop

namespace polyad {
namespace {

constexpr std::size_t decoder_tables_bytes = 1 << 20;

const stbi_uc* start_of(std::string_view bytes) {
  return reinterpret_cast<const stbi_uc*>(bytes.data());
}

[[noreturn]] void report_failure(std::string_view source) {
  if (decoder_memory.ran_out) throw std::bad_alloc();
  const char* reason = stbi_failure_reason();
  require(reason == nullptr || std::string_view(reason) != "outofmem", source,
          " is damaged: it holds more data than a picture of its size can");
  const bool is_vague = reason == nullptr || std::string_view(reason) == "unknown image type";
  reject(source, " is damaged or of an unusual kind", is_vague ? "" : join_text(" (", reason, ')'));
}

PictureShape stored_shape(std::string_view bytes, std::string_view source) {
  require(bytes.size() <= INT_MAX, source, " passes the limit of 2 GiB for a picture's file");
  if (bytes.starts_with("\x89PNG")) {  // stb refuses a huge PNG without saying why.
    const FieldReader png{bytes, source, true};
    require_within_limits({static_cast<std::int64_t>(png.integer(20, 4)),
                           static_cast<std::int64_t>(png.integer(16, 4)), 1},
                          source);
  }
  decoder_memory = {decoder_tables_bytes};
  int width = 0, height = 0, channels = 0;
  if (stbi_info_from_memory(start_of(bytes), static_cast<int>(bytes.size()), &width, &height,
                            &channels) == 0) {
    report_failure(source);
  }
  const PictureShape shape{std::abs(std::int64_t{height}), width, channels};
  require_within_limits(shape, source);
  // Deflate packs at most 1,032 bytes of 8 pixels into one, and JPEG needs a bit for every 64.
  const std::int64_t most_pixels_per_byte = bytes.starts_with("\x89PNG") ? 8256 : 512;
  require(shape.height * shape.width <= std::ssize(bytes) * most_pixels_per_byte, source,
          " is damaged: ", shape, " pixels do not fit in ", bytes.size(), " bytes");
  return shape;
}

PictureShape upright_shape(const PictureShape& stored, int orientation) {
  return orientation >= 5 ? PictureShape{stored.width, stored.height, stored.channels} : stored;
}

/// Each EXIF orientation says whether to swap the axes, and which stored ones run backwards.
Picture upright(const std::uint8_t* pixels, const PictureShape& stored, int orientation) {
  Picture picture{upright_shape(stored, orientation), {pixels, pixels + stored.bytes()}};
  if (orientation == 1) return picture;
  const bool swaps = orientation >= 5;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  std::uint8_t* out = picture.pixels.data();
  for (std::int64_t row = 0; row < picture.shape.height; ++row) {
    for (std::int64_t column = 0; column < picture.shape.width; ++column) {
      std::int64_t x = swaps ? row : column, y = swaps ? column : row;
      if (mirrors_x) x = stored.width - 1 - x;
      if (mirrors_y) y = stored.height - 1 - y;
      out = std::copy_n(pixels + (y * stored.width + x) * stored.channels, stored.channels, out);
    }
  }
  return picture;
}

}  // namespace

std::string to_string(const PictureShape& shape) {
  return join_text(shape.width, 'x', shape.height);
}

void require_within_limits(const PictureShape& shape, std::string_view source) {
  require(shape.height > 0 && shape.width > 0, source, " has no pixels: its size is ", shape);
  require(std::max(shape.height, shape.width) <= limits::picture_side &&
              shape.height * shape.width <= limits::picture_pixels,
          source, " has the size ", shape, ", which passes the limit of ", limits::picture_side,
          " a side or ", limits::picture_pixels, " pixels");
}

PictureShape peek_picture(std::string_view bytes, std::string_view source) {
  if (is_pnm(bytes)) return peek_pnm(bytes, source);
  const int orientation = check_container(bytes, source);
  return upright_shape(stored_shape(bytes, source), orientation);
}

Picture decode_picture(std::string_view bytes, std::string_view source) {
  if (is_pnm(bytes)) return decode_pnm(bytes, source);
  const int orientation = check_container(bytes, source);
  const PictureShape claimed = stored_shape(bytes, source);
  // Up to 8 bytes a pixel, with padding, in buffers that grow by doubling.
  decoder_memory = {decoder_tables_bytes + 2 * bytes.size() +
                    16 * (claimed.height + 32) * (claimed.width + 32)};
  // stb does not count the alpha that a colour key gives.
  const bool has_key = bytes.starts_with("\x89PNG") && bytes.find("tRNS") < bytes.find("IDAT");
  const auto channels =
      static_cast<int>(claimed.channels + (has_key && !claimed.has_alpha() ? 1 : 0));
  int width = 0, height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(start_of(bytes), static_cast<int>(bytes.size()), &width, &height,
                            nullptr, channels),
      std::free);
  if (!pixels) report_failure(source);
  return upright(pixels.get(), {height, width, channels}, orientation);
}

}  // namespace polyad
