// Maximum and average pooling. backend/reference/pooling.cpp has the formulas.
#include "ops/support.hpp"
#include "ops/window.hpp"

namespace polyad {
namespace {

Tensor pool(const char* op, Pooling pooling, const Tensor& x, Size2d size, Size2d stride,
            Size2d padding) {
  const OpScope scope(op);
  require_real(op, {x});
  require_pictures(op, x);
  if (stride.height == 0) stride.height = size.height;
  if (stride.width == 0) stride.width = size.width;
  const Window window = window_over(op, x.dtype(), x.shape(), x.shape()[3], size, stride, padding);
  require(padding.height < size.height && padding.width < size.width, op, ": the padding ",
          padding.height, "x", padding.width, " must be less than the window ", size.height, "x",
          size.width);
  const Tensor y = empty(output_shape(window), x.dtype());
  backend().pool(window, pooling, raw(x), raw(y));
  count_flops(y.size(), size.height, size.width);
  return record(op, y, {x},
                [window, pooling, x = pooling == Pooling::max ? Saved(x) : Saved()](
                    const Tensor& grad, InputGradients& inputs) {
                  Tensor x_gradient = empty(image_shape(window), window.dtype);
                  backend().pool_gradient(window, pooling, raw(*x), raw(grad), raw(x_gradient));
                  count_flops(grad.size(), window.y.kernel, window.x.kernel);
                  inputs.add(0, std::move(x_gradient));
                });
}

}  // namespace

Tensor max_pool2d(const Tensor& x, Size2d window, Size2d stride, Size2d padding) {
  return pool("max_pool2d", Pooling::max, x, window, stride, padding);
}

Tensor avg_pool2d(const Tensor& x, Size2d window, Size2d stride, Size2d padding) {
  return pool("avg_pool2d", Pooling::average, x, window, stride, padding);
}

}  // namespace polyad
