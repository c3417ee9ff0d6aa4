// The CPU's methods of convolution.
#pragma once

#include "backend/convolution_method.hpp"

namespace polyad::POLYAD_ISA {

/// Copies each window into a row of a matrix, and multiplies. It takes any size of window.
const ConvolutionMethod& im2col_method(const Window& window);

/// For the depthwise windows, which the other two do not take.
const ConvolutionMethod& depthwise_method(const Window& window);

/// Fewer multiplications for two common windows in f32. Null where it does not apply or pay.
const ConvolutionMethod* winograd_method(const Window& window);

}  // namespace polyad::POLYAD_ISA
