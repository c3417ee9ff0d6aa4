// Walks the structure of PNG, JPEG and BMP files, before stb sees them.
#include <cstdlib>

#include "io/byte_order.hpp"
#include "io/file_kind.hpp"
#include "io/inflate.hpp"
#include "io/pictures/picture.hpp"

namespace polyad {
namespace {

using namespace std::string_view_literals;

/// EXIF is a small TIFF file. Damage to it is no reason to refuse the picture.
int exif_orientation(std::string_view exif) {
  constexpr std::uint64_t orientation_tag = 0x0112, entry_bytes = 12;
  const FieldReader tiff{exif, "EXIF", exif.starts_with("MM")};
  const std::uint64_t directory = tiff.holds(4, 4) ? tiff.integer(4, 4) : exif.size();
  const std::uint64_t entries = tiff.holds(directory, 2) ? tiff.integer(directory, 2) : 0;
  for (std::uint64_t i = 0, at = directory + 2; i < entries && tiff.holds(at, entry_bytes);
       ++i, at += entry_bytes) {
    if (tiff.integer(at, 2) != orientation_tag) continue;
    const std::uint64_t value = tiff.integer(at + 8, tiff.integer(at + 2, 2) == 4 ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

int check_png(const FieldReader& file) {
  int orientation = 1;
  for (std::uint64_t at = 8;;) {
    const std::string_view chunk = file.slice(at + 4, 4 + file.integer(at, 4));
    if (chunk.starts_with("IEND")) return orientation;
    const bool is_optional = (chunk[0] & 0x20) != 0;
    require(is_optional || checksum(chunk) == file.integer(at + 4 + chunk.size(), 4), file.source,
            " is damaged: the checksum of the chunk at byte ", at, " is wrong");
    if (chunk.starts_with("eXIf")) orientation = exif_orientation(chunk.substr(4));
    at += chunk.size() + 8;
  }
}

/// stb 2.27 writes past its tables if one claims more than 256 codes.
void check_huffman_tables(const FieldReader& segment) {
  for (std::uint64_t at = 0; at < segment.bytes.size();) {
    std::uint64_t codes = 0;
    for (const char count : segment.slice(at + 1, 16)) codes += static_cast<unsigned char>(count);
    require(codes <= 256, segment.source, " is damaged: a Huffman table is too long");
    at += 17 + segment.slice(at + 17, codes).size();
  }
}

int check_jpeg(const FieldReader& file) {
  constexpr std::uint64_t huffman_tables = 0xC4, end_of_image = 0xD9, application_1 = 0xE1;
  int orientation = 1;
  for (std::size_t at = 2;;) {
    at = file.bytes.find('\xFF', at);
    require(file.holds(at, 2), file.source, " is cut short: its end marker is missing");
    const std::uint64_t marker = file.integer(++at, 1);
    if (marker == end_of_image) return orientation;
    // Padding, restarts, and the zero that escapes 0xFF within a scan, have no segment.
    if (marker == 0xFF || marker <= 1 || (marker >= 0xD0 && marker <= 0xD8)) continue;
    const std::string_view segment = file.slice(at + 3, file.integer(at + 1, 2) - 2);
    if (marker == huffman_tables) check_huffman_tables({segment, file.source});
    if (marker == application_1 && segment.starts_with("Exif\0\0"sv) && orientation == 1) {
      orientation = exif_orientation(segment.substr(6));
    }
    at += 3 + segment.size();
  }
}

void check_bmp(const FieldReader& file) {
  const bool is_oldest_kind = file.integer(14, 4) == 12;
  const auto extent = [&](std::uint64_t axis) {
    const std::uint64_t stored =
        is_oldest_kind ? file.integer(18 + 2 * axis, 2) : file.integer(18 + 4 * axis, 4);
    return std::abs(std::int64_t{static_cast<std::int32_t>(stored)});  // Negative means top first.
  };
  const PictureShape shape{extent(1), extent(0), 3};
  require_within_limits(shape, file.source);
  const std::uint64_t packing = is_oldest_kind ? 0 : file.integer(30, 4);
  require(packing == 0 || packing == 3, file.source, " is a compressed BMP; convert it to PNG");
  const std::uint64_t row_bits = shape.width * file.integer(is_oldest_kind ? 24 : 28, 2);
  file.slice(file.integer(10, 4),
             (shape.height - 1) * ((row_bits + 31) / 32 * 4) + (row_bits + 7) / 8);
}

}  // namespace

int check_container(std::string_view bytes, std::string_view source) {
  if (bytes.starts_with("\x89PNG")) return check_png({bytes, source, true});
  if (bytes.starts_with("\xFF\xD8")) return check_jpeg({bytes, source, true});
  if (bytes.starts_with("BM")) {
    check_bmp({bytes, source});
    return 1;
  }
  require(!bytes.empty(), source, " is empty");
  const std::string_view kind = describe_file(bytes);
  require(!kind.ends_with("picture"), source, " is ", kind,
          ", which cannot be read; convert it to PNG or JPEG");
  reject(source, " is ", kind, kind.empty() ? "" : ", ", "not a PNG, JPEG, BMP or PNM picture");
}

}  // namespace polyad
