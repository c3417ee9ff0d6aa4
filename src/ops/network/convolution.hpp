// Convolution as the kernels offer it: no dilation, the same padding at both ends, and one group or
// one for each channel and feature. These two ignore the other options, and trust their operands.
#pragma once

#include "polyad/ops.hpp"

namespace polyad {

Tensor plain_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                    const ConvOptions& options);
Tensor plain_conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const ConvOptions& options);

/// Checks what can be checked without the input. `in` and `out` count the channels of all groups.
void require_convolution(const char* op, std::int64_t in, std::int64_t out, Size2d kernel,
                         const ConvOptions& options);

/// The options of the same convolution over a picture that is one pixel high.
ConvOptions as_2d(const Conv1dOptions& options);

}  // namespace polyad
