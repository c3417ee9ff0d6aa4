#include "ops/network/window.hpp"

#include "ops/support.hpp"

namespace polyad {
namespace {

Slide slide(Index image, Index kernel, Index stride, Index padding) {
  return {image, (image + 2 * padding - kernel) / stride + 1, kernel, stride, padding};
}

}  // namespace

void require_at_least(const char* op, const char* name, Size2d size, Index least) {
  constexpr Index most = 1 << 24;  // Keeps the products of these sizes far from overflow.
  require(size.height >= least && size.width >= least && size.height <= most && size.width <= most,
          op, ": the ", name, " must be from ", least, " to ", most, ", not ", size.height, "x",
          size.width);
}

void require_pictures(const char* op, const Tensor& x) {
  require_defined(op, x);
  require(x.rank() == 4 && sub_shape(x.shape(), 1, 4).size() > 0, op, ": the input has shape ",
          x.shape(), ", not [batch, height, width, channels]");
}

void require_sliding(const char* op, Size2d kernel, Size2d stride, Size2d padding) {
  require_at_least(op, "kernel", kernel, 1);
  require_at_least(op, "stride", stride, 1);
  require_at_least(op, "padding", padding, 0);
}

Window window_over(const char* op, DType dtype, const Shape& image, Index features, Size2d kernel,
                   Size2d stride, Size2d padding) {
  require_sliding(op, kernel, stride, padding);
  require(image[1] + 2 * padding.height >= kernel.height &&
              image[2] + 2 * padding.width >= kernel.width,
          op, ": a ", kernel.height, "x", kernel.width, " kernel does not fit input ", image,
          " with padding ", padding.height, "x", padding.width);
  return {dtype,
          image[0],
          slide(image[1], kernel.height, stride.height, padding.height),
          slide(image[2], kernel.width, stride.width, padding.width),
          image[3],
          features};
}

Tensor pad_picture(const Tensor& x, Size2d before, Size2d after, double value) {
  Tensor padded = x;
  if (before.width + after.width > 0)
    padded = pad(padded, 2, before.width, after.width, {.value = value});
  if (before.height + after.height > 0)
    padded = pad(padded, 1, before.height, after.height, {.value = value});
  return padded;
}

Tensor under_tap(const Window& w, const Tensor& padded, Size2d tap) {
  const auto along = [](const Tensor& x, int axis, const Slide& s, Index first) {
    return slice(x, axis, first, first + (s.output - 1) * s.stride + 1, s.stride);
  };
  return along(along(padded, 1, w.y, tap.height), 2, w.x, tap.width);
}

}  // namespace polyad
