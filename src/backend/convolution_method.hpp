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

}  // namespace polyad
