// Plain pooling, and its gradient.
//
//   image   [batch, image height, image width, channels]
//   output  [batch, output height, output width, channels]
//
// Each output is a weighted sum over its window, within one channel. An average gives every element
// the weight 1 / (the window's size), and a maximum gives the largest element the weight 1:
//
//   output += weight * image          d image += weight * d output
#include <cmath>

#include "backend/backend.hpp"
#include "backend/reference/window.hpp"

namespace polyad {
namespace {

using reference::element;
using reference::for_each_tap;
using reference::image_pixels;
using reference::output_pixels;
using reference::round_into;

// The offset of the first largest element in a window. A NaN counts as the largest.
template <class T>
Index largest_in_window(const Window& w, const void* image, Index output_pixel, Index channel) {
  Index best = -1;
  for_each_tap(w, output_pixel, [&](Index image_pixel, Index /*tap*/) {
    const Index offset = image_pixel * w.channels + channel;
    const double value = element<T>(image, offset);
    if (best < 0 || value > element<T>(image, best) || std::isnan(value)) best = offset;
  });
  return best;
}

// The offsets of the two elements that one term connects, and its weight.
struct Term {
  Index image;
  Index output;
  double weight;
};

template <class T, class Visit>
void for_each_term(const Window& w, Pooling pooling, const void* image, const Visit& visit) {
  const double equal_weight = 1 / static_cast<double>(w.y.kernel * w.x.kernel);
  for (Index output_pixel = 0; output_pixel < output_pixels(w); ++output_pixel) {
    for (Index channel = 0; channel < w.channels; ++channel) {
      const Index output = output_pixel * w.channels + channel;
      if (pooling == Pooling::max) {
        visit(Term{largest_in_window<T>(w, image, output_pixel, channel), output, 1});
        continue;
      }
      for_each_tap(w, output_pixel, [&](Index image_pixel, Index /*tap*/) {
        visit(Term{image_pixel * w.channels + channel, output, equal_weight});
      });
    }
  }
}

}  // namespace

// image [image pixels, channels] -> output [output pixels, channels]
void Backend::pool(const Window& window, Pooling pooling, const void* image, void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    PoolVector<double> sums(output_pixels(window) * window.channels);
    for_each_term<T>(window, pooling, image,
                     [&](Term at) { sums[at.output] += at.weight * element<T>(image, at.image); });
    round_into<T>(output, sums);
  });
}

// output_gradient [output pixels, channels] -> image_gradient [image pixels, channels]
void Backend::pool_gradient(const Window& window, Pooling pooling, const void* image,
                            const void* output_gradient, void* image_gradient) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    PoolVector<double> sums(image_pixels(window) * window.channels);
    for_each_term<T>(window, pooling, image, [&](Term at) {
      sums[at.image] += at.weight * element<T>(output_gradient, at.output);
    });
    round_into<T>(image_gradient, sums);
  });
}

}  // namespace polyad
