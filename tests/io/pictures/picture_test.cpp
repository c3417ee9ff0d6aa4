#include "io/pictures/picture.hpp"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "io/arrays/array.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/files/inflate.hpp"
#include "io/helpers.hpp"
#include "polyad/inputs.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;
using namespace std::string_literals;

namespace {

using Pixels = std::vector<std::uint8_t>;

DecodedPicture decode(const std::string& bytes) { return decode_picture(bytes, "p.img"); }
Pixels pixels_of(const ImageSet& set) { return {set.pixels().begin(), set.pixels().end()}; }

ImageSet images(const std::string& bytes, const ImageOptions& options = {}) {
  return parse_images(Bytes::holding(bytes), options, "p.img");
}

std::string flat_png(std::int64_t height, std::int64_t width, const Pixels& colour) {
  Pixels pixels;
  for (std::int64_t i = 0; i < height * width; ++i)
    pixels.insert(pixels.end(), colour.begin(), colour.end());
  return encode_png(height, width, std::ssize(colour), pixels);
}

Pixels as_rgba(const DecodedPicture& picture) {
  const std::int64_t channels = picture.shape.channels;
  Pixels rgba;
  for (std::int64_t at = 0; at < picture.shape.bytes(); at += channels) {
    for (int c = 0; c < 3; ++c) rgba.push_back(picture.pixels[at + (channels >= 3 ? c : 0)]);
    rgba.push_back(picture.shape.has_alpha() ? picture.pixels[at + channels - 1] : 255);
  }
  return rgba;
}

int largest_difference(const Pixels& pixels, std::string_view expected) {
  REQUIRE(pixels.size() == expected.size());
  int largest = 0;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    largest = std::max(largest, std::abs(pixels[i] - static_cast<unsigned char>(expected[i])));
  }
  return largest;
}

}  // namespace

TEST_CASE("every colour type and orientation decodes as in Pillow", "[io]") {
  const ArrayFile pillow = parse_arrays(read_file(sample_path("pillow.npz")), "", "pillow").value();
  REQUIRE(pillow.arrays.size() == 25);
  for (const Array& expected : pillow.arrays) {
    if (expected.name.starts_with("noise")) continue;
    CAPTURE(expected.name);
    const std::string file = sample("pictures/" + expected.name);
    const DecodedPicture picture = decode(file + "bytes after the end");
    CHECK(Shape{picture.shape.height, picture.shape.width, 4} == expected.shape);
    CHECK(peek_picture(file, "p") == picture.shape);
    // JPEG decoders may round differently.
    CHECK(largest_difference(as_rgba(picture), expected.data.view) <=
          (expected.name.ends_with("jpg") ? 3 : 0));
    CHECK(accepted_beginnings(file.substr(0, file.size() - 8), decode) == 0);
  }
}

TEST_CASE("the public pictures decode as in Pillow", "[io]") {
  NEEDS_PUBLIC_DATA();
  const TextTable expected = read_text_table(sample_path("public_checksums.csv"));
  int checked = 0;
  for (std::size_t i = 0; i < expected.cells[0].size(); ++i) {
    const std::string& name = expected.cells[0][i];
    if (!name.ends_with(".png")) continue;
    CAPTURE(name);
    const Pixels rgba = as_rgba(decode(file_bytes(public_data(name))));
    CHECK(std::to_string(checksum(as_text(std::span(rgba)))) == expected.cells[1][i]);
    ++checked;
  }
  CHECK(checked == 161);

  const std::string text = file_bytes(public_data("formats/pgm-ascii/an2i_left_happy_open.pgm"));
  std::istringstream numbers(text.substr(2));
  double width = 0, height = 0, maximum = 0;
  numbers >> width >> height >> maximum;
  Pixels scaled;
  for (double value = 0; numbers >> value;) scaled.push_back(std::nearbyint(value / maximum * 255));
  CHECK(decode(text).pixels == scaled);
}

TEST_CASE("PNM honours its maximum value, in every variant", "[io]") {
  CHECK(decode("P1 3 1 101").pixels == Pixels{0, 255, 0});
  CHECK(decode("P4 2 2\n\x80\x40").pixels == Pixels{0, 255, 255, 0});
  CHECK(decode("P2\r\n# note\r\n3 1\r\n15\r\n0 5 15").pixels == Pixels{0, 85, 255});
  CHECK(decode("P3 1 1 1000 1000 200 0").pixels == Pixels{255, 51, 0});
  CHECK(decode("P5 2 1 40\n\n ").pixels == Pixels{64, 204});
  CHECK(decode("P5 2 1 65535\n\x80\x01\x01\xFF").pixels == Pixels{128, 2});
  CHECK(decode("P6 1 1 255\r\nabc").pixels == Pixels{97, 98, 99});
  CHECK_REJECTS(decode("P5 2 1 65535\nabc"), "p.img is cut short");
  CHECK_REJECTS(decode("P2 2 1 255 100"), "cut short");
  CHECK_REJECTS(decode("P2 1 1 9 10"), "above its maximum");
  CHECK_REJECTS(decode("P5 1 1 0\na"), "maximum");
  CHECK_REJECTS(decode("P5 60000 60000 255\na"), "limit");
}

TEST_CASE("other formats and damaged pictures are refused by name", "[io]") {
  CHECK_REJECTS(decode("RIFF1234WEBPVP8 "), "p.img", "WebP", "convert");
  CHECK_REJECTS(decode("1234ftypheic"), "HEIC");
  CHECK_REJECTS(decode("II*\0"s), "TIFF");
  CHECK_REJECTS(decode("<html>"), "web page");
  std::string png = sample("pictures/mode_rgb.png"), jpeg = sample("pictures/mode_l.jpg");
  png[png.find("IDAT") + 20] ^= 4;
  CHECK_REJECTS(decode(png), "checksum");
  CHECK_REJECTS(decode(jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\x30\x01\x30\x01")),
                "do not fit");
}

TEST_CASE("scaling down averages as Pillow's bicubic filter does", "[io]") {
  const std::string path = sample_path("pillow.npz");
  const ImageSet scaled = read_images(path, {.height = 8, .width = 8, .array = "noise"});
  const Array expected = parse_arrays(read_file(path), "noise_scaled", path).value().arrays[0];
  // The two treat the border differently.
  Pixels inner;
  std::string expected_inner;
  for (int y = 2; y < 6; ++y) {
    inner.insert(inner.end(), &scaled.pixels()[(y * 8 + 2) * 3], &scaled.pixels()[(y * 8 + 6) * 3]);
    expected_inner += expected.data.view.substr((y * 8 + 2) * 3, 12);
  }
  CHECK(largest_difference(inner, expected_inner) <= 1);
}

TEST_CASE("pictures are cropped about their centre, and their colours converted", "[io]") {
  const std::string letters = "P5 4 3 255\nabcdefghijkl",
                    veiled = flat_png(1, 1, {200, 100, 0, 51});
  CHECK(as_text(images(letters, {.crop_height = 1, .crop_width = 2}).pixels()) == "fg");
  CHECK(as_text(images(letters, {.height = 3, .width = 2}).pixels()) == "bcfgjk");
  CHECK_REJECTS(images(letters, {.crop_height = 5, .crop_width = 5}), "5x5", "4x3");
  CHECK(pixels_of(images(veiled)) == Pixels{244, 224, 204});
  CHECK(pixels_of(images(veiled, {.background = Background::black})) == Pixels{40, 20, 0});
  CHECK(pixels_of(images(veiled, {.channels = 1, .background = Background::ignore})) ==
        Pixels{118});
}

TEST_CASE("arrays of pictures are read in either order", "[io]") {
  CHECK(images("\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\3uvwxyz"s).shape() == Shape{2, 1, 3, 1});
  std::string fortran = npy_header("|u1", {2, 1, 2, 3}) + "agdjbhekcifl";
  fortran.replace(fortran.find("False"), 5, "True ");
  CHECK(as_text(images(fortran).pixels()) == "abcdefghijkl");
  CHECK(as_text(images(npy_header("|u1", {2, 1, 1}) + "ab", {.channels = 3}).pixels()) == "aaabbb");
  CHECK(images(npy_header("|u1", {1, 1, 3}) + "abc").notes.size() == 1);
  CHECK_REJECTS(images(npy_header("<f4", {1, 1, 1}) + "abcd"), "f32", "uint8");
  CHECK_REJECTS(images(npy_header("|u1", {1, 1, 1, 5}) + "abcde"), "transpose");
  CHECK_REJECTS(images(npy_header("|u1", {2}) + "ab"), "labels");
}

TEST_CASE("a folder's mixed pictures make one set, and its litter is skipped", "[io]") {
  const TemporaryFolder folder;
  folder.write("10.PNG", flat_png(2, 2, {10, 20, 30}));
  folder.write("2.pgm", "P5 2 2 255\n2222");
  folder.write("more/1.jpg", flat_png(9, 30, {70, 255}));
  for (const char* name :
       {".hidden.png", ".git/a.png", "Thumbs.db", "__MACOSX/a.png", "notes.txt"}) {
    folder.write(name, "litter");
  }
  REQUIRE(symlink("..", folder.path("more/loop").c_str()) == 0);
  const ImageSet set = read_images(folder.path());
  CHECK(set.files == Strings{"2.pgm", "10.PNG", "more/1.jpg"});
  REQUIRE(set.shape() == Shape{3, 2, 2, 3});
  CHECK(Pixels{set.picture(0)[11], set.picture(1)[10], set.picture(2)[0]} == Pixels{'2', 20, 70});
  CHECK(set.notes.back() == "not pictures: notes.txt");
  CHECK_REJECTS(read_images(folder.path(".git"), {.skip_corrupt = true}), "a.png is not a PNG");
}

TEST_CASE("all corrupt pictures are named, or skipped, and decoded pictures are cached", "[io]") {
  const TemporaryFolder folder, cache;
  folder.write("a.pgm", "P5 1 1 255\na");
  folder.write("b.pgm", "P2 1 1 9 10");
  folder.write("c.webp", "RIFF1234WEBPVP8 ");
  folder.write("d.pgm", "P5 1 1 255\nd");
  ImageOptions options{.cache_folder = cache.path()};
  CHECK_REJECTS(read_images(folder.path(), options), "2 of the 4", "b.pgm", "c.webp is a WebP",
                "--skip-corrupt");

  bool decoded = false;
  options.skip_corrupt = true;
  options.progress = [&](const Progress&) { decoded = true; };
  const auto read = [&] {
    decoded = false;
    const ImageSet set = read_images(folder.path(), options);
    CHECK(set.skipped == Strings{"b.pgm", "c.webp"});
    return std::string(as_text(set.pixels())) + (decoded ? " decoded" : " cached");
  };
  CHECK(read() == "ad decoded");
  CHECK(read() == "ad cached");
  write_file(folder.path("d.pgm"), "P5 1 1 255\ne");
  CHECK(read() == "ae decoded");
  REQUIRE(cache.names().size() == 1);
  cache.write(cache.names()[0], "damaged");
  CHECK(read() == "ae decoded");
  options.channels = 3;
  CHECK(read() == "aaaeee decoded");
  options.cache_folder = folder.path("a.pgm/unusable");
  CHECK(read() == "aaaeee decoded");
}
