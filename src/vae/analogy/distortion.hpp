// Data augmentation for the editor: random distortions, which make a few examples stand for many.
#pragma once

#include <span>

#include "polyad/random.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

struct Distortion {
  double down = 0, right = 0;    ///< In pixels.
  double taller = 1, wider = 1;  ///< About the middle.
  double turn = 0;               ///< Clockwise, in radians.
  double brighter = 1;
  bool mirrored = false;  ///< Left to right, before the other changes.
};

/// A mild distortion, which shifts by at most `most_shift` pixels each way, and does not mirror.
Distortion random_distortion(double most_shift, Rng& rng);

/// Applies one distortion to each of the f32 pictures [count, height, width, channels]. The edges
/// are repeated into the space that is freed, and intensities are not clipped.
Tensor distort(const Tensor& pictures, std::span<const Distortion> distortions);

}  // namespace polyad
