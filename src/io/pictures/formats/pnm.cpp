// PBM, PGM and PPM, as text or binary. stb's reader ignores the maximum value and over-reads.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/pictures/picture.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::string_view whitespace = " \t\n\v\f\r";

class PnmReader {
 public:
  PnmReader(std::string_view bytes, std::string_view source)
      : rest_(bytes.substr(2)),
        source_(source),
        is_text_(bytes[1] <= '3'),
        is_bitmap_(bytes[1] == '1' || bytes[1] == '4') {
    shape_.width = number();
    shape_.height = number();
    shape_.channels = bytes[1] == '3' || bytes[1] == '6' ? 3 : 1;
    require_within_limits(shape_, source);
    maximum_ = is_bitmap_ ? 1 : number();
    require(maximum_ >= 1 && maximum_ <= 65535, source, " has the impossible maximum value ",
            maximum_);
    shape_.is_deep = maximum_ == 65535;  // Programs write 65535 for 10-bit or 12-bit data too.
    if (rest_.starts_with('#')) skip_to(rest_.find_first_of("\r\n"));
    // One blank ends the header. A CRLF is taken as one if that leaves exactly the pixels.
    skip_to(rest_.starts_with("\r\n") && std::ssize(rest_) == least_bytes() + 2 ? 2 : 1);
    require(std::ssize(rest_) >= least_bytes(), source, " is cut short: ", shape_,
            " pixels do not fit in ", rest_.size(), " bytes");
  }

  const PictureShape& shape() const { return shape_; }

  DecodedPicture decode() {
    std::vector<std::uint8_t> levels(maximum_ + 1);
    for (std::int64_t value = 0; value <= maximum_; ++value) {
      const double fraction = static_cast<double>(value) / static_cast<double>(maximum_);
      levels[value] =
          static_cast<std::uint8_t>(std::nearbyint(255 * (is_bitmap_ ? 1 - fraction : fraction)));
    }
    DecodedPicture picture{shape_, std::vector<std::uint8_t>(shape_.bytes())};
    for (std::int64_t i = 0; i < shape_.bytes(); ++i) {
      const std::int64_t value = is_text_ ? number(is_bitmap_ ? 1 : SIZE_MAX) : binary_value(i);
      require(value <= maximum_, source_, " has the value ", value, " above its maximum of ",
              maximum_);
      picture.pixels[i] = levels[value];
      if (shape_.is_deep) picture.deep.push_back(static_cast<std::uint16_t>(value));
    }
    return picture;
  }

 private:
  void skip_to(std::size_t offset) { rest_.remove_prefix(std::min(offset, rest_.size())); }

  std::int64_t number(std::size_t most_digits = SIZE_MAX) {
    skip_to(rest_.find_first_not_of(whitespace));
    while (rest_.starts_with('#')) {
      skip_to(rest_.find_first_of("\r\n"));
      skip_to(rest_.find_first_not_of(whitespace));
    }
    require(!rest_.empty(), source_, " is cut short");
    std::int64_t value = -1;
    const char* last = rest_.data() + std::min(most_digits, rest_.size());
    skip_to(std::from_chars(rest_.data(), last, value).ptr - rest_.data());
    require(value >= 0, source_, " is damaged: something else stands where a number should");
    return value;
  }

  std::int64_t bitmap_row_bytes() const { return (shape_.width + 7) / 8; }

  std::int64_t least_bytes() const {
    if (is_text_) return shape_.bytes();
    return is_bitmap_ ? shape_.height * bitmap_row_bytes()
                      : shape_.bytes() * (maximum_ > 255 ? 2 : 1);
  }

  std::int64_t binary_value(std::int64_t index) const {
    const auto byte = [&](std::int64_t at) { return static_cast<unsigned char>(rest_[at]); };
    if (!is_bitmap_)
      return maximum_ > 255 ? byte(2 * index) * 256 + byte(2 * index + 1) : byte(index);
    const std::int64_t x = index % shape_.width, y = index / shape_.width;
    return (byte(y * bitmap_row_bytes() + x / 8) >> (7 - x % 8)) & 1;
  }

  std::string_view rest_, source_;
  bool is_text_, is_bitmap_;
  PictureShape shape_;
  std::int64_t maximum_ = 1;
};

}  // namespace

bool is_pnm(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' &&
         (bytes[2] == '#' || whitespace.find(bytes[2]) != std::string_view::npos);
}

PictureShape peek_pnm(std::string_view bytes, std::string_view source) {
  return PnmReader(bytes, source).shape();
}

DecodedPicture decode_pnm(std::string_view bytes, std::string_view source) {
  return PnmReader(bytes, source).decode();
}

}  // namespace polyad
