// A way to do the backend's three passes of convolution, for the windows that it suits.
#pragma once

#include "backend/descriptors.hpp"

namespace polyad {

struct ConvolutionMethod {
  void (*forward)(const Window& window, const void* image, const void* weight,
                  const Epilogue& epilogue, void* output);
  void (*adjoint)(const Window& window, const void* output, const void* weight,
                  const Epilogue& epilogue, void* image);
  void (*weight_gradient)(const Window& window, const void* image, const void* output,
                          void* weight);
};

/// With a window of one pixel or of the whole image, im2col's patches are the image itself.
[[gnu::always_inline]] constexpr bool is_own_patches(const Window& w) {
  const Slide &y = w.y, &x = w.x;
  const bool is_pixel = y.kernel == 1 && x.kernel == 1 && y.stride == 1 && x.stride == 1 &&
                        y.output == y.image && x.output == x.image;
  const bool is_whole =
      y.kernel == y.image && x.kernel == x.image && y.output == 1 && x.output == 1;
  return y.padding == 0 && x.padding == 0 && (is_pixel || is_whole);
}

}  // namespace polyad
