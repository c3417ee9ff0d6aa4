// Affine warps: turning, scaling, moving, mirroring and slanting a picture.
#pragma once

#include <array>
#include <span>

#include "vae/analogy/picture.hpp"

namespace polyad {

/// The warped picture's pixel (x, y) shows the original's point (a x + b y + c, d x + e y + f).
/// Both are measured in pixels from the middle of their picture.
struct Warp {
  std::array<double, 6> terms{1, 0, 0, 0, 1, 0};  ///< a to f.

  bool operator==(const Warp&) const = default;
  /// How many times as long the warp makes things.
  double magnification() const;
};

/// Interpolates bicubically, and repeats the edges into the space that is freed.
Picture warped(const Picture& picture, const Warp& warp);

/// A picture before and after some change. The weights of a list of pairs need not sum to 1.
struct PicturePair {
  const Picture *before, *after;
  double weight;
};

/// The warp under which the pictures before correlate best with those after, whatever happened to
/// their brightness. It reads the first eight pairs.
Warp fit_warp(std::span<const PicturePair> pairs);

}  // namespace polyad
