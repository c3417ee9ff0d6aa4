// The geometry of a window that slides over pictures, shared by convolution and pooling.
#pragma once

#include "backend/descriptors.hpp"
#include "polyad/ops.hpp"

namespace polyad {

void require_pictures(const char* op, const Tensor& x);
void require_sliding(const char* op, Size2d kernel, Size2d stride, Size2d padding);

/// The window over an image of this shape. Throws if the kernel does not fit.
Window window_over(const char* op, DType dtype, const Shape& image, Index features, Size2d kernel,
                   Size2d stride, Size2d padding);

inline Shape image_shape(const Window& w) { return {w.batch, w.y.image, w.x.image, w.channels}; }
inline Shape output_shape(const Window& w) { return {w.batch, w.y.output, w.x.output, w.features}; }
inline Shape weight_shape(const Window& w) {
  return {w.y.kernel, w.x.kernel, w.channels, w.features};
}

}  // namespace polyad
