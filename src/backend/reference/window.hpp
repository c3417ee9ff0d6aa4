// The loops that plain convolution and plain pooling share.
//
// Pixels are numbered in row-major order through the whole batch, so that an image is
// [pixels, channels]. A tap is a position in the kernel, so that a weight is
// [taps, channels, features].
#pragma once

#include <algorithm>

#include "backend/descriptors.hpp"
#include "core/pool.hpp"

namespace polyad::reference {

inline Index image_pixels(const Window& w) { return w.batch * w.y.image * w.x.image; }
inline Index output_pixels(const Window& w) { return w.batch * w.y.output * w.x.output; }

/// Calls visit(image pixel, tap) for each tap of one output pixel's window. Taps that fall on the
/// padding are left out, as they would only add zeros.
template <class Visit>
void for_each_tap(const Window& w, Index output_pixel, const Visit& visit) {
  const Index sample = output_pixel / (w.y.output * w.x.output);
  const Index top = output_pixel / w.x.output % w.y.output * w.y.stride - w.y.padding;
  const Index left = output_pixel % w.x.output * w.x.stride - w.x.padding;
  for (Index v = std::max<Index>(top, 0); v < std::min(top + w.y.kernel, w.y.image); ++v) {
    for (Index u = std::max<Index>(left, 0); u < std::min(left + w.x.kernel, w.x.image); ++u) {
      visit((sample * w.y.image + v) * w.x.image + u, (v - top) * w.x.kernel + u - left);
    }
  }
}

/// An element of an array of T, in f64.
template <class T>
double element(const void* array, Index offset) {
  return static_cast<const T*>(array)[offset];
}

/// The plain kernels add in f64. This rounds their sums into an array of T.
template <class T>
void round_into(void* out, const PoolVector<double>& sums) {
  std::ranges::transform(sums, static_cast<T*>(out),
                         [](double sum) { return static_cast<T>(sum); });
}

}  // namespace polyad::reference
