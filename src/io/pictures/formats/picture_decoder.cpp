// Decoding one picture, in whichever format its first bytes show.
#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>
#include <new>

#include "io/files/limits.hpp"
#include "io/pictures/formats/container.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

/// stb lets a small PNG's packed data grow without bound, so its allocations are capped.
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

using Decoded = std::unique_ptr<void, void (*)(void*)>;

[[noreturn]] void report_failure(std::string_view source) {
  if (decoder_memory.ran_out) throw std::bad_alloc();
  const char* reason = stbi_failure_reason();
  require(reason == nullptr || std::string_view(reason) != "outofmem", source,
          " is damaged: it holds more data than a picture of its size can");
  const bool is_vague = reason == nullptr || std::string_view(reason) == "unknown image type";
  reject(source, " is damaged or of an unusual kind", is_vague ? "" : join_text(" (", reason, ')'));
}

Container checked(std::string_view bytes, std::string_view source) {
  require(bytes.size() <= INT_MAX, source, " passes the limit of 2 GiB for a picture's file");
  Container container = check_container(bytes, source);
  const PictureShape& shape = container.shape;
  // Deflate packs at most 1,032 bytes of 8 pixels into one, and JPEG needs a bit for every 64.
  const std::int64_t most_pixels_per_byte = container.segments.empty() ? 8256 : 512;
  require(shape.height * shape.width <= std::ssize(bytes) * most_pixels_per_byte, source,
          " is damaged: ", shape, " pixels do not fit in ", bytes.size(), " bytes");
  return container;
}

Decoded decode_png(std::string_view bytes, const PictureShape& shape) {
  const auto load = [&](auto function) -> void* {
    int width = 0, height = 0;
    return function(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()),
                    &width, &height, nullptr, static_cast<int>(shape.channels));
  };
  return {shape.is_deep ? load(stbi_load_16_from_memory) : load(stbi_load_from_memory), std::free};
}

/// Spare bytes within a scan can be found only by decoding. stb stops at them, and from
/// version 2.28 on it still reports success. So the end marker is put behind more padding than stb
/// reads ahead. If any input is then left unread, stb has stopped early.
Decoded decode_jpeg(std::string segments, const PictureShape& shape, std::string_view source) {
  constexpr std::size_t beyond_reading_ahead = 512;
  std::string_view rest = segments.append(beyond_reading_ahead, '\xFF').append("\xD9");
  const stbi_io_callbacks callbacks{
      [](void* erased, char* out, int size) {
        auto& left = *static_cast<std::string_view*>(erased);
        const std::size_t count = left.copy(out, size);
        left.remove_prefix(count);
        return static_cast<int>(count);
      },
      [](void* erased, int size) {
        auto& left = *static_cast<std::string_view*>(erased);
        left.remove_prefix(std::min<std::size_t>(size, left.size()));
      },
      [](void* erased) { return static_cast<std::string_view*>(erased)->empty() ? 1 : 0; }};
  int width = 0, height = 0;
  Decoded pixels(stbi_load_from_callbacks(&callbacks, &rest, &width, &height, nullptr,
                                          static_cast<int>(shape.channels)),
                 std::free);
  const char* reason = stbi_failure_reason();
  const bool has_stopped =
      pixels ? !rest.empty() : reason != nullptr && std::string_view(reason).ends_with(" marker");
  require(!has_stopped, source,
          " is a JPEG with spare bytes before a restart marker or at the end of a scan, which "
          "cannot be read; convert it to PNG");
  return pixels;
}

PictureShape upright_shape(PictureShape shape, int orientation) {
  if (orientation >= 5) std::swap(shape.height, shape.width);
  return shape;
}

/// Each EXIF orientation says whether to swap the axes, and which stored ones run backwards.
template <class Value>
std::vector<Value> upright(const void* decoded, const PictureShape& stored, int orientation) {
  const auto* pixels = static_cast<const Value*>(decoded);
  std::vector<Value> turned(pixels, pixels + stored.bytes());
  if (orientation == 1) return turned;
  const PictureShape shape = upright_shape(stored, orientation);
  const bool swaps = orientation >= 5;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Value* out = turned.data();
  for (std::int64_t row = 0; row < shape.height; ++row) {
    for (std::int64_t column = 0; column < shape.width; ++column) {
      std::int64_t x = swaps ? row : column, y = swaps ? column : row;
      if (mirrors_x) x = stored.width - 1 - x;
      if (mirrors_y) y = stored.height - 1 - y;
      out = std::copy_n(pixels + (y * stored.width + x) * stored.channels, stored.channels, out);
    }
  }
  return turned;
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
  if (bytes.starts_with("BM")) return peek_bmp(bytes, source);
  const Container container = checked(bytes, source);
  return upright_shape(container.shape, container.orientation);
}

DecodedPicture decode_picture(std::string_view bytes, std::string_view source) {
  if (is_pnm(bytes)) return decode_pnm(bytes, source);
  if (bytes.starts_with("BM")) return decode_bmp(bytes, source);
  auto [stored, orientation, segments] = checked(bytes, source);
  // Enough for stb's tables, and for 8 bytes for each padded pixel in a buffer that grows by
  // doubling.
  decoder_memory = {(1 << 20) + 2 * bytes.size() + 16 * (stored.height + 32) * (stored.width + 32)};
  const Decoded pixels = segments.empty() ? decode_png(bytes, stored)
                                          : decode_jpeg(std::move(segments), stored, source);
  if (!pixels) report_failure(source);
  DecodedPicture picture{upright_shape(stored, orientation)};
  if (!stored.is_deep) {
    picture.pixels = upright<std::uint8_t>(pixels.get(), stored, orientation);
    return picture;
  }
  picture.deep = upright<std::uint16_t>(pixels.get(), stored, orientation);
  picture.pixels.resize(picture.deep.size());
  std::ranges::transform(picture.deep, picture.pixels.begin(),
                         [](std::uint16_t value) { return static_cast<std::uint8_t>(value >> 8); });
  return picture;
}

}  // namespace polyad
