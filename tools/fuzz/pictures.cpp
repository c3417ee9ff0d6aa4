// PNM, BMP, EXIF, the walks through PNG and JPEG with stb behind them, and arrays of pictures.
#include <algorithm>
#include <vector>

#include "fuzz.hpp"
#include "io/files/byte_order.hpp"
#include "io/pictures/picture.hpp"
#include "polyad/inputs.hpp"

namespace polyad::fuzz {
namespace {

/// Otherwise nearly every changed PNG would stop at its first checksum.
void repair_png(std::vector<std::uint8_t>& bytes) {
  const FieldReader file{as_text(std::span(bytes)), "input", true};
  for (std::uint64_t at = 8; file.holds(at, 4) && file.holds(at + 4, 8 + file.integer(at, 4));) {
    const std::string_view chunk = file.slice(at + 4, 4 + file.integer(at, 4));
    const std::uint32_t sum = checksum(chunk);
    at += 4 + chunk.size();
    for (int shift = 24; shift >= 0; shift -= 8)
      bytes[at++] = static_cast<std::uint8_t>(sum >> shift);
  }
}

void read_pictures(const Bytes& file) {
  PictureShape shape;
  attempt([&] { shape = peek_picture(file.view, "input"); });
  if (shape.bytes() > 200'000) return;
  if (shape.bytes() > 0) expect(decode_picture(file.view, "input").shape == shape);
  const auto choice = static_cast<std::int64_t>(file.view.size());
  const ImageSet set = parse_images(file,
                                    {.height = choice % 7,
                                     .width = choice % 5,
                                     .crop_height = choice % 3 / 2 * 4,
                                     .background = static_cast<Background>(choice / 7 % 5),
                                     .white_level = choice % 11 == 0 ? choice : 0,
                                     .keep_alpha = choice % 2 == 0},
                                    "input.png");
  expect(set.count() > 0 && set.channels() != 2 && set.channels() <= 4);
}

}  // namespace
}  // namespace polyad::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace polyad::fuzz;
  std::vector<std::uint8_t> bytes(data, data + size);
  if (size > 8 && data[0] == 0x89) repair_png(bytes);
  attempt([&] { read_pictures(input(bytes.data(), size)); });
  return 0;
}
