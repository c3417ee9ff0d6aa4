#include "ops/window.hpp"

#include "ops/support.hpp"

namespace polyad {
namespace {

Slide slide(Index image, Index kernel, Index stride, Index padding) {
  return {image, (image + 2 * padding - kernel) / stride + 1, kernel, stride, padding};
}

void require_at_least(const char* op, const char* name, Size2d size, Index least) {
  constexpr Index most = 1 << 24;  // Keeps the products of these sizes far from overflow.
  require(size.height >= least && size.width >= least && size.height <= most && size.width <= most,
          op, ": the ", name, " must be from ", least, " to ", most, ", not ", size.height, "x",
          size.width);
}

}  // namespace

void require_pictures(const char* op, const Tensor& x) {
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

}  // namespace polyad
