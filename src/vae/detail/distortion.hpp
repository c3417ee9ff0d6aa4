// Random changes to a whole batch of pictures, which keep a network from learning them by heart.
#pragma once

#include "polyad/random.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

/// `picture` is always (height, width, channels).
class Distortion {
 public:
  /// A shift of up to 2 pixels, which also hides the decoder's grid of pixels.
  static Distortion slight(const Shape& picture, Rng& rng);
  /// A larger shift, a stretch, a change of brightness, and perhaps a mirroring.
  static Distortion strong(const Shape& picture, Rng& rng);

  /// Takes pictures [batch, height, width, channels]. It repeats their edges where it must.
  Tensor operator()(const Tensor& pictures) const;

 private:
  Tensor rows_, columns_;  // Where each comes from.
  double brightness_ = 1;
};

/// Repeats the last row and column of pictures [batch, height, width, channels], until a DCGAN can
/// halve their sides as often as it needs to.
Tensor padded_for_dcgan(const Tensor& pictures);

}  // namespace polyad
