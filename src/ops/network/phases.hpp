// Reducing a dilated convolution to a plain one.
//
// With dilation d, output r + d q reads the positions r stride + d (q stride + tap). So the outputs
// of one phase r are a convolution without dilation, over every d-th position. This lays the phases
// out as samples of their own, padding included.
#pragma once

#include <algorithm>

#include "ops/network/window.hpp"
#include "ops/support.hpp"

namespace polyad {

class Phases {
 public:
  /// The window is that of the dilated kernel over the image without its padding.
  Phases(const Window& w, const Tensor& weight, Size2d dilation)
      : w_(w),
        y_(w.y, weight.shape()[0], dilation.height),
        x_(w.x, weight.shape()[1], dilation.width) {
    require(std::max(pixels(), image_by_sample()[1]) < INT32_MAX,
            "a dilated convolution's picture ", image_shape(w), " is too large for i32 indices");
  }

  Shape image() const {
    return {w_.batch * y_.count * x_.count, y_.length, x_.length, w_.channels};
  }
  Shape output() const {
    return {w_.batch * y_.count * x_.count, y_.outputs, x_.outputs, w_.features};
  }
  /// The same two as [batch, pixels of all phases, channels].
  Shape image_by_sample() const {
    return {w_.batch, y_.count * x_.count * y_.length * x_.length, w_.channels};
  }
  Shape outputs_by_sample() const {
    return {w_.batch, y_.count * x_.count * y_.outputs * x_.outputs, w_.features};
  }
  Index pixels() const { return w_.y.image * w_.x.image; }

  /// For each pixel of one sample's phases, its number in the image, or pixels() in the padding.
  Tensor image_pixels() const {
    return index_table(image_by_sample()[1], [&](Index i) {
      const Index line = i / x_.length, phase = line / y_.length;
      const Index y = y_.position(phase / x_.count, line % y_.length),
                  x = x_.position(phase % x_.count, i % x_.length);
      return y >= 0 && y < w_.y.image && x >= 0 && x < w_.x.image ? y * w_.x.image + x : pixels();
    });
  }

  /// For each pixel of one sample's output, its number among the phases' outputs.
  Tensor output_pixels() const {
    return index_table(w_.y.output * w_.x.output, [&](Index i) {
      const Index y = i / w_.x.output, x = i % w_.x.output;
      const Index phase = y % y_.dilation * x_.count + x % x_.dilation;
      return (phase * y_.outputs + y / y_.dilation) * x_.outputs + x / x_.dilation;
    });
  }

 private:
  struct Along {
    Along(const Slide& along, Index taps, Index spacing)
        : slide(along),
          dilation(spacing),
          count(std::min(spacing, along.output)),
          outputs((along.output - 1) / spacing + 1),
          length((outputs - 1) * along.stride + taps) {}
    Index position(Index phase, Index i) const {
      return phase * slide.stride + dilation * i - slide.padding;
    }

    Slide slide;
    Index dilation, count, outputs, length;
  };

  Window w_;
  Along y_, x_;
};

}  // namespace polyad
