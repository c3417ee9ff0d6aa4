// PNM, EXIF, the walks through PNG, JPEG and BMP with stb behind them, and arrays of pictures.
#include <algorithm>
#include <vector>

#include "fuzz.hpp"
#include "io/byte_order.hpp"
#include "io/pictures/picture_source.hpp"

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
  bool is_large = false;
  attempt([&] { is_large = peek_picture(file.view, "input").bytes() > 200'000; });
  if (is_large) return;
  const auto choice = static_cast<std::int64_t>(file.view.size());
  const ImageSet set = parse_images(
      file, {.height = choice % 7, .width = choice % 5, .crop_height = choice % 3 / 2 * 4},
      "input.png");
  expect(set.count() > 0 && (set.channels() == 1 || set.channels() == 3));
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
