// The methods of convolution. Each offers the backend's three passes, for the windows that it
// suits.
#pragma once

#include "backend/descriptors.hpp"

namespace polyad::POLYAD_ISA {

struct ConvolutionMethod {
  void (*forward)(const Window& window, const void* image, const void* weight,
                  const Epilogue& epilogue, void* output);
  void (*adjoint)(const Window& window, const void* output, const void* weight,
                  const Epilogue& epilogue, void* image);
  void (*weight_gradient)(const Window& window, const void* image, const void* output,
                          void* weight);
};

/// Copies each window into a row of a matrix, and multiplies. It takes any window.
const ConvolutionMethod& im2col_method(const Window& window);

/// Fewer multiplications for two common windows in f32. Null where it does not apply or pay.
const ConvolutionMethod* winograd_method(const Window& window);

}  // namespace polyad::POLYAD_ISA
