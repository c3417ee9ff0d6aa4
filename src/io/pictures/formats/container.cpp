#include "io/pictures/formats/container.hpp"

#include "io/files/byte_order.hpp"
#include "io/files/file_kind.hpp"
#include "io/files/inflate.hpp"

namespace polyad {
namespace {

Container check_png(const FieldReader& file) {
  const std::string_view first = file.slice(12, 4);
  require(first != "CgBI", file.source, " is in Apple's CgBI variant of PNG; convert it to PNG");
  require(first == "IHDR", file.source, " is damaged: it does not start with a header chunk");
  const auto field = [&](int at, int size) {
    return static_cast<std::int64_t>(file.integer(at, size));
  };
  constexpr int colour_bit = 2, alpha_bit = 4;
  const std::int64_t type = field(25, 1), colours = (type & colour_bit) != 0 ? 3 : 1;
  Container png{{field(20, 4), field(16, 4), colours + ((type & alpha_bit) != 0 ? 1 : 0),
                 field(24, 1) == 16}};
  require_within_limits(png.shape, file.source);
  for (std::uint64_t at = 8;;) {
    const std::string_view chunk = file.slice(at + 4, 4 + file.integer(at, 4));
    if (chunk.starts_with("IEND")) return png;
    const bool is_transparency = chunk.starts_with("tRNS");
    const bool is_optional = (chunk[0] & 0x20) != 0 && !is_transparency;
    require(is_optional || checksum(chunk) == file.integer(at + 4 + chunk.size(), 4), file.source,
            " is damaged: the checksum of the chunk at byte ", at, " is wrong");
    if (is_transparency) png.shape.channels = colours + 1;
    if (chunk.starts_with("eXIf")) png.orientation = exif_orientation(chunk.substr(4));
    at += chunk.size() + 8;
  }
}

}  // namespace

// EXIF is a small TIFF file. Damage to it is no reason to refuse the picture.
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

Container check_container(std::string_view bytes, std::string_view source) {
  if (bytes.starts_with("\x89PNG")) return check_png({bytes, source, true});
  if (bytes.starts_with("\xFF\xD8")) return check_jpeg(bytes, source);
  require(!bytes.empty(), source, " is empty");
  const std::string_view kind = describe_file(bytes);
  require(!kind.ends_with("picture"), source, " is ", kind,
          ", which cannot be read; convert it to PNG or JPEG");
  reject(source, " is ", kind, kind.empty() ? "" : ", ", "not a PNG, JPEG, BMP or PNM picture");
}

}  // namespace polyad
