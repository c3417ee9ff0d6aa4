// The geometry of a window that slides over pictures, shared by convolution and pooling.
#pragma once

#include "backend/descriptors.hpp"
#include "polyad/ops.hpp"

namespace polyad {

void require_pictures(const char* op, const Tensor& x);
void require_at_least(const char* op, const char* name, Size2d size, Index least);
void require_sliding(const char* op, Size2d kernel, Size2d stride, Size2d padding);

/// The window over an image of this shape. Throws if the kernel does not fit.
Window window_over(const char* op, DType dtype, const Shape& image, Index features, Size2d kernel,
                   Size2d stride, Size2d padding);

/// Adds `before` above and on the left, and `after` below and on the right.
Tensor pad_picture(const Tensor& x, Size2d before, Size2d after, double value = 0);
/// The pixel under one tap of the kernel, for every window. The picture is padded already.
Tensor under_tap(const Window& w, const Tensor& padded, Size2d tap);

inline Shape image_shape(const Window& w) { return {w.batch, w.y.image, w.x.image, w.channels}; }
inline Shape output_shape(const Window& w) { return {w.batch, w.y.output, w.x.output, w.features}; }
inline Shape weight_shape(const Window& w) {
  return {w.y.kernel, w.x.kernel, weight_channels(w), w.features};
}

}  // namespace polyad
