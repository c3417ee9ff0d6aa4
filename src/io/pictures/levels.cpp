#include "io/pictures/levels.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace polyad {
namespace {

/// Two levels look alike if they differ by at most `faint`, and plainly differ beyond `clear`.
constexpr int faint = 16, clear = 64;

/// Whether level(at, channel) varies by more than `range` between the pixels, in any channel.
template <class Level>
bool varies(std::int64_t size, std::int64_t step, std::int64_t channels, int range,
            const Level& level) {
  std::array least{255, 255, 255, 255}, most{0, 0, 0, 0};
  for (std::int64_t at = 0; at < size; at += step) {
    for (std::int64_t c = 0; c < channels; ++c) {
      least[c] = std::min<int>(least[c], level(at, c));
      most[c] = std::max<int>(most[c], level(at, c));
      if (most[c] - least[c] > range) return true;
    }
  }
  return false;
}

/// Returns how many values were above `white`. Alpha is scaled too, unless it has a greater range.
template <class Value>
std::int64_t rescale(const std::vector<Value>& stored, int white, DecodedPicture& picture) {
  const PictureShape& shape = picture.shape;
  std::int64_t channels = shape.channels, clipped = 0;
  for (std::int64_t at = shape.colours(); shape.has_alpha() && at < shape.bytes();
       at += shape.channels) {
    if (stored[at] > white) channels = shape.colours();
  }
  for (std::int64_t at = 0; at < shape.bytes(); at += shape.channels) {
    for (std::int64_t i = at; i < at + channels; ++i) {
      clipped += stored[i] > white ? 1 : 0;
      picture.pixels[i] =
          static_cast<std::uint8_t>((std::min<int>(stored[i], white) * 255 + white / 2) / white);
    }
  }
  return clipped;
}

/// Finds whether a picture came out nearly black. Pure black and white are not counted, because a
/// background or a border can be of any size. `stored` are the values that became `levels`.
template <class Value>
PictureFinding find_dimness(std::span<const Value> stored, std::span<const std::uint8_t> levels,
                            const PictureShape& shape) {
  std::int64_t low = 0, high = 0;
  int dark = 0;
  for (std::int64_t at = 0; at < shape.bytes() && high * 10 < shape.bytes(); at += shape.channels) {
    for (std::int64_t i = at; i < at + shape.colours(); ++i) {
      if (stored[i] > 0 && levels[i] < 255) ++(levels[i] <= faint ? low : high);
      if (levels[i] <= clear) dark = std::max<int>(dark, stored[i]);
    }
  }
  return {low > 9 * high ? Flaw::dim : Flaw::none, dark};
}

bool is_flat(std::span<const std::uint8_t> pixels, std::int64_t channels) {
  return std::ssize(pixels) > channels &&
         !varies(std::ssize(pixels), channels, channels, faint,
                 [&](std::int64_t at, std::int64_t c) { return pixels[at + c]; });
}

Flaw transparency_flaw(const DecodedPicture& picture, Background background) {
  const std::int64_t size = picture.shape.bytes(), step = picture.shape.channels,
                     colours = picture.shape.colours();
  const auto stored = [&](std::int64_t at, std::int64_t c) { return picture.pixels[at + c]; };
  const auto shown = [&](std::int64_t at, std::int64_t c) {
    return blended(stored(at, c), stored(at, colours), background);
  };
  if (!varies(size, step, colours, faint, shown)) {
    // Colours that are stored under fully transparent pixels do not count as a shape.
    const auto seen = [&](std::int64_t at, std::int64_t c) {
      return stored(at, colours) > 0 ? stored(at, c) : 0;
    };
    if (varies(size, step, step, clear, seen)) return Flaw::vanished;
    return size > step ? Flaw::flat : Flaw::none;
  }
  if (background == Background::ignore) return Flaw::none;
  const int behind = blended(0, 0, background);
  std::int64_t opaque = 0, visible = 0;
  for (std::int64_t at = 0; at < size; at += step) {
    if (stored(at, colours) < 128) continue;
    ++opaque;
    const auto shows = [&](int level) { return std::abs(level - behind) > faint; };
    if (std::any_of(&picture.pixels[at], &picture.pixels[at + colours], shows)) ++visible;
  }
  const bool has_outline = opaque * 10 < size / step * 9;
  return has_outline && visible * 10 < opaque ? Flaw::hidden : Flaw::none;
}

}  // namespace

int greatest_value(const DecodedPicture& picture, int most) {
  int greatest = 0;
  if (!picture.shape.is_deep) {
    for (const int value : picture.pixels) greatest = std::max(greatest, value <= most ? value : 0);
    return greatest;
  }
  for (std::int64_t at = 0; at < picture.shape.bytes(); at += picture.shape.channels) {
    for (std::int64_t i = at; i < at + picture.shape.colours(); ++i)
      greatest = std::max<int>(greatest, picture.deep[i]);
  }
  return greatest;
}

int white_level_for(int greatest, int greatest_deep) {
  if (std::max(greatest, greatest_deep) == 1) return 1;
  if (greatest_deep < 0) return 0;
  for (const int white : {255, 1023, 4095, 16383}) {
    if (greatest_deep > 0 && greatest_deep <= white) return white;
  }
  return 65535;
}

bool has_transparent_parts(const DecodedPicture& picture) {
  const PictureShape& shape = picture.shape;
  int least = 65535, most = 0;
  for (std::int64_t at = shape.colours(); shape.has_alpha() && at < shape.bytes();
       at += shape.channels) {
    const int alpha = shape.is_deep ? picture.deep[at] : picture.pixels[at];
    least = std::min(least, alpha);
    most = std::max(most, alpha);
  }
  // The white level is not known yet. In masks and in deep pictures, it may be that of alpha too.
  const int opaque = shape.is_deep || most <= faint ? most : 255;
  return least * 16 < opaque * 15;
}

PictureFinding set_levels(DecodedPicture& picture, int white,
                          std::optional<Background> background) {
  const PictureShape& shape = picture.shape;
  std::int64_t clipped = 0;
  if (white > 0 && white < (shape.is_deep ? 65535 : 255)) {
    clipped = shape.is_deep ? rescale(picture.deep, white, picture)
                            : rescale(picture.pixels, white, picture);
  }
  const bool keeps_alpha = shape.has_alpha() && !background;
  if (keeps_alpha) clear_hidden_colours(picture.pixels, shape.channels);
  if (clipped * 100 > shape.bytes()) return {Flaw::clipped};
  // A dark sprite is not dim, since its alpha shows its shape.
  if (keeps_alpha) return {is_flat(picture.pixels, shape.channels) ? Flaw::flat : Flaw::none};
  const Flaw flaw = shape.has_alpha() ? transparency_flaw(picture, *background)
                    : is_flat(picture.pixels, shape.channels) ? Flaw::flat
                                                              : Flaw::none;
  PictureFinding found = shape.is_deep
                             ? find_dimness<std::uint16_t>(picture.deep, picture.pixels, shape)
                             : find_dimness<std::uint8_t>(picture.pixels, picture.pixels, shape);
  if (flaw == Flaw::vanished || found.flaw == Flaw::none) found.flaw = flaw;
  return found;
}

PictureFinding examine(std::span<const std::uint8_t> pixels, const PictureShape& shape) {
  PictureFinding found = find_dimness(pixels, pixels, shape);
  if (found.flaw == Flaw::none && is_flat(pixels, shape.channels)) found.flaw = Flaw::flat;
  return found;
}

}  // namespace polyad
