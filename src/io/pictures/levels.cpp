#include "io/pictures/levels.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace polyad {
namespace {

/// Levels that differ by no more than this look alike, and by more than that clearly do not.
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
std::int64_t rescale(const std::vector<Value>& stored, int white, Picture& picture) {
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

/// Zeros do not count, so that a small bright shape on black is not dim.
bool is_dim(const Picture& picture) {
  std::int64_t low = 0, high = 0;
  for (std::int64_t at = 0; at < picture.shape.bytes(); at += picture.shape.channels) {
    for (std::int64_t i = at; i < at + picture.shape.colours(); ++i) {
      if (picture.deep[i] > 0) ++(picture.pixels[i] <= faint ? low : high);
    }
  }
  return low > 100 * high;
}

Flaw transparency_flaw(const Picture& picture, Background background) {
  const std::int64_t size = picture.shape.bytes(), step = picture.shape.channels,
                     colours = picture.shape.colours();
  const auto stored = [&](std::int64_t at, std::int64_t c) { return picture.pixels[at + c]; };
  const auto shown = [&](std::int64_t at, std::int64_t c) {
    return blended(stored(at, c), stored(at, colours), background);
  };
  if (!varies(size, step, colours, faint, shown)) {
    if (varies(size, step, step, clear, stored)) return Flaw::vanished;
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

int greatest_value(const Picture& picture) {
  if (!picture.shape.is_deep) return std::ranges::max(picture.pixels);
  std::uint16_t greatest = 0;
  for (std::int64_t at = 0; at < picture.shape.bytes(); at += picture.shape.channels) {
    for (std::int64_t i = at; i < at + picture.shape.colours(); ++i)
      greatest = std::max(greatest, picture.deep[i]);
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

Flaw set_levels(Picture& picture, int white, Background background) {
  const PictureShape& shape = picture.shape;
  if (white > 0 && white < (shape.is_deep ? 65535 : 255)) {
    const std::int64_t clipped = shape.is_deep ? rescale(picture.deep, white, picture)
                                               : rescale(picture.pixels, white, picture);
    if (clipped * 100 > shape.bytes()) return Flaw::clipped;
  }
  const Flaw flaw = shape.has_alpha() ? transparency_flaw(picture, background)
                    : is_flat(picture.pixels, shape.channels) ? Flaw::flat
                                                              : Flaw::none;
  return flaw != Flaw::vanished && shape.is_deep && is_dim(picture) ? Flaw::dim : flaw;
}

bool is_flat(std::span<const std::uint8_t> pixels, std::int64_t channels) {
  return std::ssize(pixels) > channels &&
         !varies(std::ssize(pixels), channels, channels, faint,
                 [&](std::int64_t at, std::int64_t c) { return pixels[at + c]; });
}

}  // namespace polyad
