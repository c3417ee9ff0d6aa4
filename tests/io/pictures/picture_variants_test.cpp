// Unusual and damaged files. The expected pixels are Pillow's.
#include "io/files/byte_order.hpp"
#include "io/helpers.hpp"
#include "io/pictures/picture.hpp"
#include "io/pictures/picture_files.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using namespace std::string_literals;
using Pixels = std::vector<std::uint8_t>;

Pixels decoded(const std::string& bytes) { return decode_picture(bytes, "p.img").pixels; }
/// Looks at the container alone, so its verdict holds for any version of stb.
PictureShape checked(const std::string& bytes) { return peek_picture(bytes, "p.img"); }

struct Bmp {
  std::size_t header = 40;
  int bits = 24, width = 2, height = 1;
  std::vector<std::uint32_t> masks;
  std::string between;  // The palette, or a gap.
  std::string rows;

  std::string bytes() const {
    std::string info, file = "BM\0\0\0\0\0\0\0\0"s;
    append_little_endian(info, header, 4);
    for (const int side : {width, height}) append_little_endian(info, side, header == 12 ? 2 : 4);
    for (const int field : {1, bits}) append_little_endian(info, field, 2);
    if (header > 12) info += (masks.empty() ? '\0' : '\3') + std::string(23, 0);
    for (const std::uint32_t mask : masks) append_little_endian(info, mask, 4);
    info.resize(std::max(info.size(), header));
    append_little_endian(file, 14 + info.size() + between.size(), 4);
    return file + info + between + rows;
  }
};

TEST_CASE("BMP is read with any header, and with a gap before its pixels", "[io]") {
  for (const std::size_t header : {12, 40, 52, 56, 64, 108, 124}) {
    for (const std::string gap : {"", "0123456789"}) {
      CAPTURE(header, gap);
      const auto read = [&](Bmp bmp) {
        bmp.header = header;
        bmp.between += gap;
        return decoded(bmp.bytes());
      };
      CHECK(read({.width = 1, .height = 2, .rows = "\3\2\1-\6\5\4-"}) == Pixels{4, 5, 6, 1, 2, 3});
      CHECK(read({.bits = 32, .rows = "\3\2\1\7\6\5\4\7"}) == Pixels{1, 2, 3, 4, 5, 6});
      for (const auto& [bits, row] : {std::pair{1, "\x80"s}, {4, "\xF0"s}, {8, "\xFF\0"s}}) {
        const std::size_t entry = header == 12 ? 3 : 4;
        std::string palette(entry << bits, 9);
        palette.replace(palette.size() - entry, 3, "\3\2\1");
        CHECK(read({.bits = bits, .between = palette, .rows = row}) == Pixels{1, 2, 3, 9, 9, 9});
      }
      if (header == 12) continue;
      CHECK(read({.width = 1, .height = -2, .rows = "\3\2\1-\6\5\4"}) == Pixels{1, 2, 3, 4, 5, 6});
      CHECK(read({.bits = 16, .masks = {0xF800, 0x7E0, 0x1F}, .rows = "\x47\x49\xFF\xFF"}) ==
            Pixels{74, 40, 57, 255, 255, 255});
      CHECK(read({.bits = 32, .masks = {0xFF00, 0xFF0000, 0xFF000000}, .rows = "-\1\2\3-\4\5\6"}) ==
            Pixels{1, 2, 3, 4, 5, 6});
    }
  }
}

TEST_CASE("a BMP has alpha if it says so and uses it", "[io]") {
  Bmp bmp{124, 32, 1, 1, {0xFF, 0xFF00, 0xFF0000, 0xFF000000}, "", "\1\2\3\4"};
  CHECK(decoded(bmp.bytes()) == Pixels{1, 2, 3, 4});
  bmp.rows[3] = 0;
  CHECK(decoded(bmp.bytes()) == Pixels{1, 2, 3, 255});
  CHECK_REJECTS(checked(Bmp{.rows = "12345"}.bytes()), "cut short");
  CHECK_REJECTS(checked(Bmp{.bits = 8, .rows = "1234"}.bytes()), "damaged");
  CHECK_REJECTS(checked(Bmp{.bits = 64}.bytes()), "64 bits", "convert");
}

TEST_CASE("a PNG's transparency is found among its chunks, not in their text", "[io]") {
  const std::string key = png_chunk("tRNS", "\0\7"s);
  CHECK(decoded(png_row(8, 1, {7, 8}, png_chunk("tEXt", "Comment\0IDAT"s) + key)) ==
        Pixels{7, 0, 8, 255});
  CHECK(decoded(png_row(8, 1, {7, 8}, png_chunk("tEXt", "Comment\0tRNS"s))) == Pixels{7, 8});
  CHECK(decoded(png_row(16, 1, {7, 512}, key)) == Pixels{0, 0, 2, 255});
  CHECK_REJECTS(checked(png_row(8, 1, {7}).insert(8, png_chunk("CgBI", "1234"))), "CgBI",
                "convert");
}

std::string without_segments(std::string jpeg, const char* marker) {
  for (std::size_t at = 0; (at = jpeg.find(marker)) != std::string::npos;)
    jpeg.erase(at, 2 + FieldReader{jpeg, "", true}.integer(at + 2, 2));
  return jpeg;
}

TEST_CASE("a JPEG's stray bytes and missing Adobe marker change no pixel", "[io]") {
  const std::string cmyk = sample("pictures/mode_cmyk.jpg");
  REQUIRE(without_segments(cmyk, "\xFF\xEE") != cmyk);
  CHECK(decoded(without_segments(cmyk, "\xFF\xEE")) == decoded(cmyk));
  for (const char* name : {"pictures/mode_rgb.jpg", "pictures/progressive.jpg"}) {
    const std::string jpeg = sample(name);
    for (const char* marker : {"\xFF\xDB", "\xFF\xC4", "\xFF\xDA"}) {
      for (const std::string& stray : {"\0\0"s, "\xFF\0x"s, "\xFF\xFF"s})
        CHECK(decoded(std::string(jpeg).insert(jpeg.find(marker), stray)) == decoded(jpeg));
    }
  }
}

TEST_CASE("a JPEG that lacks a part, or has a damaged one, is refused", "[io]") {
  const std::string jpeg = sample("pictures/mode_rgb.jpg");
  const auto changed = [&](const char* marker, std::size_t offset, char byte) {
    return std::string(jpeg).replace(jpeg.find(marker) + offset, 1, 1, byte);
  };
  const std::size_t scan = jpeg.find("\xFF\xDA");
  CHECK_REJECTS(checked(jpeg.substr(0, scan) + "\xFF\xD9"), "no scan");
  CHECK_REJECTS(checked(jpeg.substr(0, scan + 14) + "\xFF\xD9"), "scan so short");
  CHECK_REJECTS(checked(without_segments(jpeg, "\xFF\xC4")), "Motion JPEG", "convert");
  CHECK_REJECTS(checked(without_segments(jpeg, "\xFF\xDB")), "table that is missing");
  CHECK_REJECTS(checked(without_segments(jpeg, "\xFF\xC0")), "frame header");
  CHECK_REJECTS(checked(changed("\xFF\xC4", 4, 0x55)), "Huffman table");
  CHECK_REJECTS(checked(changed("\xFF\xC4", 5, 3)), "too many codes");
  CHECK_REJECTS(checked(changed("\xFF\xC4", 4, 3)), "table that is missing");
  CHECK_REJECTS(checked(changed("\xFF\xC4", 1, 0x33)), "marker");
  CHECK_REJECTS(checked(changed("\xFF\xDB", 4, 9)), "quantisation table");
  CHECK_REJECTS(checked(changed("\xFF\xC0", 1, '\xC9')), "arithmetic", "convert");
  CHECK_REJECTS(checked(changed("\xFF\xC0", 4, 12)), "8 bits", "convert");
}

TEST_CASE("a JPEG is never decoded only up to a restart marker", "[io]") {
  // Three grey blocks, each with a restart interval of its own. Each table has the one code 0.
  const auto jpeg = [](const std::string& scan) {
    const std::string one_code = '\1' + std::string(15, 0);
    return "\xFF\xD8\xFF\xDB\0\x43\0"s + std::string(64, 8) +
           "\xFF\xC0\0\13\10\0\10\0\30\1\1\x11\0\xFF\xC4\0\x26\0"s + one_code + "\4\x10" +
           one_code + "\0\xFF\xDD\0\4\0\1\xFF\xDA\0\10\1\1\0\0\x3F\0"s + scan + "\xFF\xD9";
  };
  const std::string block = "\x7B";  // A DC value of 15, and no others.
  CHECK(decoded(jpeg(block + "\xFF\xD0" + block + "\xFF\xD1" + block)) == Pixels(8 * 24, 143));
  CHECK_REJECTS(checked(jpeg(block + "\xFF\xD0" + block)), "scan so short");
  CHECK_REJECTS(checked(jpeg(block + "\xFF\xD0" + block + "\xFF\xD2" + block)), "out of order");
  const std::string spare = block + std::string(40, 0);
  CHECK_REJECTS(decoded(jpeg(spare + "\xFF\xD0" + block + "\xFF\xD1" + block)), "spare bytes",
                "restart", "convert");
  CHECK_REJECTS(decoded(jpeg(block + "\xFF\xD0" + spare + "\xFF\xD1" + block)), "spare bytes");
  CHECK(decoded(jpeg(block + "\xFF\xD0" + block + "\xFF\xD1" + spare)) == Pixels(8 * 24, 143));
}

}  // namespace
}  // namespace polyad::testing
