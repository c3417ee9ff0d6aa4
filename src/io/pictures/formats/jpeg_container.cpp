// Checks a JPEG file's segments, and keeps those that make the pixels (ITU-T T.81, annex B).
#include <algorithm>
#include <bitset>

#include "io/files/byte_order.hpp"
#include "io/pictures/formats/container.hpp"

namespace polyad {
namespace {

using namespace std::string_view_literals;

enum Marker {
  baseline_frame = 0xC0,
  progressive_frame = 0xC2,
  huffman_tables = 0xC4,
  arithmetic_frame = 0xC9,
  last_frame = 0xCF,
  first_restart = 0xD0,
  last_restart = 0xD7,
  end_of_image = 0xD9,
  start_of_scan = 0xDA,
  quantisation_tables = 0xDB,
  number_of_lines = 0xDC,
  restart_interval = 0xDD,
  first_application = 0xE0,
  exif_application = 0xE1,
  adobe_application = 0xEE,
  last_application = 0xEF,
  comment = 0xFE,
  fill = 0xFF,
};

bool is_restart(int marker) { return marker >= first_restart && marker <= last_restart; }
int byte_at(const FieldReader& from, std::size_t at) {
  return static_cast<int>(from.integer(at, 1));
}
int word_at(const FieldReader& from, std::size_t at) {
  return static_cast<int>(from.integer(at, 2));
}

class JpegWalk {
 public:
  JpegWalk(std::string_view bytes, std::string_view source) : file_{bytes, source, true} {}

  Container run() {
    jpeg_.segments = "\xFF\xD8";
    // Stray bytes between segments are skipped, as libjpeg skips them.
    for (int marker = next_marker(); marker != end_of_image; marker = next_marker()) {
      if (is_restart(marker)) {
        at_ += 2;
      } else {
        read_segment(marker);
      }
    }
    expect(!components_.empty() && std::ranges::all_of(components_, &Component::is_scanned),
           "it has no scan, or none for one of its colours");
    // Four components are CMYK unless a marker says YCCK. Without one, stb would guess YCbCr.
    if (components_.size() == 4) transform_ = transform_ > 0 ? 2 : 0;
    if (transform_ >= 0) {
      const std::string_view adobe = "\xFF\xEE\0\16Adobe\0\144\0\0\0\0"sv;
      jpeg_.segments.insert(2, join_text(adobe, static_cast<char>(transform_)));
    }
    return std::move(jpeg_);
  }

 private:
  struct Component {
    int id = 0, across = 0, down = 0, quantisation = 0;
    bool is_scanned = false;
  };

  void expect(bool condition, const char* otherwise) const {
    require(condition, file_.source, " is damaged: ", otherwise);
  }
  void require_usual(bool condition, const char* variant) const {
    require(condition, file_.source, " is ", variant, ", which cannot be read; convert it to PNG");
  }

  /// Moves to the next marker. 0xFF may also be padding, or data if a zero follows.
  int next_marker() {
    for (;; ++at_) {
      at_ = file_.bytes.find('\xFF', at_);
      require(file_.holds(at_, 2), file_.source, " is cut short: its end marker is missing");
      if (const int marker = byte_at(file_, at_ + 1); marker != fill && marker != 0) return marker;
    }
  }

  void read_segment(int marker) {
    const std::size_t start = at_, length = word_at(file_, at_ + 2);
    expect(length >= 2, "a segment has an impossible length");
    const FieldReader segment{file_.slice(at_ + 4, length - 2), file_.source, true};
    const std::string_view bytes = segment.bytes;
    at_ += 2 + length;
    if (marker == huffman_tables) {
      read_huffman_tables(segment);
    } else if (marker >= baseline_frame && marker <= last_frame) {
      read_frame(marker, segment);
    } else if (marker == quantisation_tables) {
      read_quantisation_tables(segment);
    } else if (marker == restart_interval) {
      expect(bytes.size() == 2, "its restart interval has the wrong length");
      interval_ = word_at(segment, 0);
    } else if (marker == start_of_scan) {
      read_scan(segment);
    } else if (marker != first_application) {  // That one is JFIF's, which implies YCbCr.
      expect((marker > first_application && marker <= last_application) || marker == comment ||
                 marker == number_of_lines,
             "it has a marker that does not belong there");
      if (marker == exif_application && bytes.starts_with("Exif\0\0"sv) && jpeg_.orientation == 1)
        jpeg_.orientation = exif_orientation(bytes.substr(6));
      if (marker == adobe_application && bytes.starts_with("Adobe") && bytes.size() >= 12)
        transform_ = byte_at(segment, 11);
      return;
    }
    jpeg_.segments += file_.bytes.substr(start, at_ - start);
  }

  void read_huffman_tables(const FieldReader& segment) {
    for (std::size_t at = 0; at < segment.bytes.size();) {
      const int table = byte_at(segment, at);
      expect((table & ~0x13) == 0 && segment.holds(at, 17), "a Huffman table has a wrong header");
      int codes = 0, unused = 1;
      for (int length = 1; length <= 16; ++length) {
        codes += byte_at(segment, at + length);
        unused = 2 * unused - byte_at(segment, at + length);
      }
      expect(unused >= 0 && codes <= 256 && segment.holds(at + 17, codes),
             "a Huffman table has too many codes");
      huffman_.set(table);
      at += 17 + codes;
    }
  }

  void read_quantisation_tables(const FieldReader& segment) {
    for (std::size_t at = 0; at < segment.bytes.size();) {
      const int table = byte_at(segment, at), size = table < 16 ? 65 : 129;
      expect((table & ~0x13) == 0 && segment.holds(at, size), "a quantisation table is wrong");
      quantisation_.set(table % 16);
      at += size;
    }
  }

  void read_frame(int marker, const FieldReader& segment) {
    expect(components_.empty(), "it has two frame headers");
    require_usual(marker < arithmetic_frame, "a JPEG with arithmetic coding");
    require_usual(marker <= progressive_frame, "a lossless or hierarchical JPEG");
    expect(segment.holds(0, 6) && segment.bytes.size() == 6 + 3 * segment.integer(5, 1),
           "its frame header has the wrong length");
    const int count = byte_at(segment, 5);
    require_usual(byte_at(segment, 0) == 8, "a JPEG of more than 8 bits");
    require_usual(count == 1 || count == 3 || count == 4, "a JPEG that is not grey, RGB or CMYK");
    is_progressive_ = marker == progressive_frame;
    jpeg_.shape = {word_at(segment, 1), word_at(segment, 3), count == 1 ? 1 : 3};
    require_within_limits(jpeg_.shape, file_.source);
    for (int at = 6; at < 6 + 3 * count; at += 3) {
      const int across = byte_at(segment, at + 1) / 16, down = byte_at(segment, at + 1) % 16;
      expect(std::min(across, down) >= 1 && std::max(across, down) <= 4,
             "its frame header has impossible sampling factors");
      components_.push_back({byte_at(segment, at), across, down, byte_at(segment, at + 2)});
    }
  }

  /// How many units a scan codes. A unit is one block, or for several components a patch of them.
  std::int64_t units_of(const Component& sampling) const {
    const auto units = [&](std::int64_t pixels, int Component::*factor) {
      const int patch = 8 * std::ranges::max(components_, {}, factor).*factor;
      return (pixels * sampling.*factor + patch - 1) / patch;
    };
    return units(jpeg_.shape.width, &Component::across) *
           units(jpeg_.shape.height, &Component::down);
  }

  void read_scan(const FieldReader& segment) {
    const int count = segment.bytes.empty() ? 0 : byte_at(segment, 0);
    expect(count >= 1 && std::ssize(segment.bytes) == 4 + 2 * count, "a scan has a wrong header");
    const bool has_dc = byte_at(segment, 1 + 2 * count) == 0, has_ac = !has_dc || !is_progressive_;
    const bool refines = byte_at(segment, 3 + 2 * count) >= 16;
    Component sampling{.across = 1, .down = 1};
    for (int at = 1; at < 1 + 2 * count; at += 2) {
      const auto component = std::ranges::find(components_, byte_at(segment, at), &Component::id);
      expect(component != components_.end(), "a scan has a colour that no frame header names");
      require_usual(huffman_.any(), "a JPEG without Huffman tables, such as a Motion JPEG frame");
      const int tables = byte_at(segment, at + 1);
      expect((!has_dc || refines || huffman_[tables / 16]) &&
                 (!has_ac || huffman_[16 + tables % 16]) && quantisation_[component->quantisation],
             "a scan needs a table that is missing");
      component->is_scanned = component->is_scanned || (has_dc && !refines);
      if (count == 1) sampling = *component;
    }
    skip_scan(units_of(sampling), has_dc);
  }

  void skip_scan(std::int64_t units, bool has_dc) {
    const std::size_t start = at_;
    std::int64_t restarts = 0;
    for (int marker = next_marker(); is_restart(marker); at_ += 2, marker = next_marker())
      expect(marker == first_restart + restarts++ % 8, "its restart markers are out of order");
    // Every unit's DC value takes at least a bit.
    expect((interval_ == 0 || (restarts + 1) * interval_ >= units) &&
               (!has_dc || static_cast<std::int64_t>(at_ - start) * 8 >= units),
           "its pixels do not fit in a scan so short");
  }

  FieldReader file_;
  std::size_t at_ = 2;
  Container jpeg_;
  std::vector<Component> components_;
  std::bitset<256> huffman_, quantisation_;  // Which tables have been defined so far.
  bool is_progressive_ = false;
  int interval_ = 0, transform_ = -1;
};

}  // namespace

Container check_jpeg(std::string_view bytes, std::string_view source) {
  return JpegWalk(bytes, source).run();
}

}  // namespace polyad
