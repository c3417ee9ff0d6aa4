// Encoding one picture as PNG, with stb.
#include "core/watch.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/files/limits.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"

#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

namespace polyad {

std::string encode_png(std::int64_t height, std::int64_t width, std::int64_t channels,
                       std::span<const std::uint8_t> pixels) {
  const Stage stage("encode a PNG");
  const Shape shape{height, width, channels};
  require(!pixels.empty() && channels <= 4 && shape.size() == std::ssize(pixels),
          "encode_png: ", pixels.size(), " bytes do not make a picture of shape ", shape);
  require(height * width <= limits::picture_pixels, "a picture of ", width, "x", height,
          " passes the limit of ", limits::picture_pixels, " pixels");
  int size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> png(
      stbi_write_png_to_mem(pixels.data(), 0, static_cast<int>(width), static_cast<int>(height),
                            static_cast<int>(channels), &size),
      std::free);
  if (!png) throw std::bad_alloc();
  return std::string(as_text(std::span(png.get(), size)));
}

}  // namespace polyad
