// Plain convolution, and its two gradients.
//
//   image   [batch, image height, image width, channels]
//   weight  [kernel height, kernel width, channels, features]
//   output  [batch, output height, output width, features]   Features are its channels.
//
// The window of output pixel (r, s) puts the kernel's tap (i, j) on the image's pixel
//
//   (v, u) = (r * stride - padding + i, s * stride - padding + j)
//
// So a convolution is a sum of terms, one for each n, r, s, i, j, c and f:
//
//   output[n, r, s, f] += image[n, v, u, c] * weight[i, j, c, f]         convolve
//
// By the chain rule, each term gives each of its factors the output's gradient times the other
// factor. With d for the gradient of the loss:
//
//   d image[n, v, u, c] += d output[n, r, s, f] * weight[i, j, c, f]     convolve_adjoint
//   d weight[i, j, c, f] += image[n, v, u, c] * d output[n, r, s, f]     convolve_weight_gradient
//
// The three passes visit the same terms, and differ only in which array receives the sum. A
// depthwise convolution has only the terms with c = f. The fast versions are in
// cpu/simd/convolution/, and the GPU's in cuda/kernels/convolution/.
#include "backend/backend.hpp"
#include "backend/reference/window.hpp"

namespace polyad {
namespace {

using reference::element;
using reference::image_pixels;
using reference::output_pixels;
using reference::round_into;

// The offsets of the three elements that one term connects.
struct Term {
  Index image;
  Index weight;
  Index output;
};

template <class Visit>
void for_each_term(const Window& w, const Visit& visit) {
  for (Index output_pixel = 0; output_pixel < output_pixels(w); ++output_pixel) {
    reference::for_each_tap(w, output_pixel, [&](Index image_pixel, Index tap) {
      for (Index channel = 0; channel < weight_channels(w); ++channel) {
        for (Index feature = 0; feature < w.features; ++feature) {
          visit(Term{.image = image_pixel * w.channels + (w.is_depthwise ? feature : channel),
                     .weight = (tap * weight_channels(w) + channel) * w.features + feature,
                     .output = output_pixel * w.features + feature});
        }
      }
    });
  }
}

}  // namespace

// image, weight -> output
void Backend::convolve(const Window& window, const void* image, const void* weight,
                       const Epilogue& epilogue, void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    PoolVector<double> sums(output_pixels(window) * window.features);
    for_each_term(window, [&](Term at) {
      sums[at.output] += element<T>(image, at.image) * element<T>(weight, at.weight);
    });
    round_into<T>(output, sums);
  });
  apply_epilogue({window.dtype, output_pixels(window), window.features}, epilogue, output);
}

// d output, weight -> d image
void Backend::convolve_adjoint(const Window& window, const void* output, const void* weight,
                               const Epilogue& epilogue, void* image) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    PoolVector<double> sums(image_pixels(window) * window.channels);
    for_each_term(window, [&](Term at) {
      sums[at.image] += element<T>(output, at.output) * element<T>(weight, at.weight);
    });
    round_into<T>(image, sums);
  });
  apply_epilogue({window.dtype, image_pixels(window), window.channels}, epilogue, image);
}

// image, d output -> d weight
void Backend::convolve_weight_gradient(const Window& window, const void* image, const void* output,
                                       void* weight) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    PoolVector<double> sums(window.y.kernel * window.x.kernel * weight_channels(window) *
                            window.features);
    for_each_term(window, [&](Term at) {
      sums[at.weight] += element<T>(image, at.image) * element<T>(output, at.output);
    });
    round_into<T>(weight, sums);
  });
}

}  // namespace polyad
