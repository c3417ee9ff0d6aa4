// Where a sliding window lies, as the GPU's convolution and pooling ask for it.
#pragma once

#include <algorithm>

#include "backend/cuda/launch.hpp"

namespace polyad::POLYAD_INSTANCE {

struct Range {
  Index first;
  Index last;  ///< Past the end.
};

POLYAD_KERNEL inline Index start_of(const Slide& slide, Index output) {
  return output * slide.stride - slide.padding;
}

/// The image's positions in an output's window.
POLYAD_KERNEL inline Range covered_by(const Slide& slide, Index output) {
  const Index start = start_of(slide, output);
  return {std::max(start, Index{0}), std::min(start + slide.kernel, slide.image)};
}

/// The outputs whose windows hold a position of the image.
struct Covering {
  Covering(const Slide& along) : slide(along), stride(along.stride) {}
  POLYAD_KERNEL Range operator()(Index position) const {
    const Index padded = position + slide.padding;
    return {padded < slide.kernel ? 0 : stride.divide(padded - slide.kernel).quotient + 1,
            std::min(stride.divide(padded).quotient + 1, slide.output)};
  }
  Slide slide;
  Divisor stride;
};

struct Pixel {
  Index sample;
  Index y;
  Index x;
  Index channel;
};

/// Finds the i-th element of an array [samples, height, width, channels].
struct PixelGrid {
  Divisor height;
  Divisor width;
  Divisor channels;
  POLYAD_KERNEL Pixel operator()(Index i) const {
    const auto [row, x, channel] = place_in(width, channels, i);
    const auto [sample, y] = height.divide(row);
    return {sample, y, x, channel};
  }
};

/// Calls visit(y, x) for each output whose window holds a pixel of the image.
struct OutputsOver {
  OutputsOver(const Window& w) : rows_over(w.y), columns_over(w.x) {}
  template <class Visit>
  POLYAD_KERNEL void operator()(const Pixel& at, const Visit& visit) const {
    const Range rows = rows_over(at.y), columns = columns_over(at.x);
    for (Index y = rows.first; y < rows.last; ++y) {
      for (Index x = columns.first; x < columns.last; ++x) visit(y, x);
    }
  }
  Covering rows_over, columns_over;
};

inline PixelGrid image_grid(const Window& w) { return {w.y.image, w.x.image, w.channels}; }

POLYAD_KERNEL inline Index image_offset(const Window& w, const Pixel& at) {
  return ((at.sample * w.y.image + at.y) * w.x.image + at.x) * w.channels + at.channel;
}

POLYAD_KERNEL inline Index output_pixel(const Window& w, Index sample, Index y, Index x) {
  return (sample * w.y.output + y) * w.x.output + x;
}

}  // namespace polyad::POLYAD_INSTANCE
