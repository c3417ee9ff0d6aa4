// Maximum and average pooling. backend/reference/pooling.cpp has the formulas.
#include <cmath>

#include "ops/network/window.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

Size2d size_of(const Window& w, Index Slide::*field) { return {w.y.*field, w.x.*field}; }

// From each window of `values`, the element at the place of the first largest one of x.
Tensor at_maxima(const Window& w, const Tensor& x, const Tensor& values) {
  const Size2d padding = size_of(w, &Slide::padding);
  const Tensor largest =
      max_pool2d(x, size_of(w, &Slide::kernel), size_of(w, &Slide::stride), padding);
  const Tensor padded_x = pad_picture(x, padding, padding, NAN);
  const Tensor padded_values = pad_picture(values, padding, padding);
  Tensor picked = zeros(largest.shape(), x.dtype());
  // The first tap comes last, and so wins a tie.
  for (Index tap = w.y.kernel * w.x.kernel - 1; tap >= 0; --tap) {
    const Size2d at{tap / w.x.kernel, tap % w.x.kernel};
    picked =
        where(equal(under_tap(w, padded_x, at), largest), under_tap(w, padded_values, at), picked);
  }
  return picked;
}

// The gradient of pooling, as an op. It is linear in the output's gradient.
Tensor spread_back(const Window& window, Pooling pooling, const Tensor& x, const Tensor& dy) {
  const Tensor dx = empty(image_shape(window), window.dtype);
  backend().pool_gradient(window, pooling, raw(x), raw(dy), raw(dx));
  count_flops(dy.size(), window.y.kernel, window.x.kernel);
  return record_differentiable(
      "pooling's gradient", dx, {dy},
      [w = window, pooling, x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, pooling == Pooling::max
                          ? at_maxima(w, x->detach(), grad)
                          : avg_pool2d(grad, size_of(w, &Slide::kernel), size_of(w, &Slide::stride),
                                       size_of(w, &Slide::padding)));
      });
}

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
  return record_differentiable(op, y, {x},
                               [window, pooling, x = saved_if(pooling == Pooling::max, x)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, spread_back(window, pooling, *x, grad));
                               });
}

}  // namespace

Tensor max_pool2d(const Tensor& x, Size2d window, Size2d stride, Size2d padding) {
  return pool("max_pool2d", Pooling::max, x, window, stride, padding);
}

Tensor avg_pool2d(const Tensor& x, Size2d window, Size2d stride, Size2d padding) {
  return pool("avg_pool2d", Pooling::average, x, window, stride, padding);
}

Tensor global_max_pool2d(const Tensor& x) {
  const OpScope scope("global_max_pool2d");
  require_pictures("global_max_pool2d", x);
  return max(x, {1, 2});
}

Tensor global_avg_pool2d(const Tensor& x) {
  const OpScope scope("global_avg_pool2d");
  require_pictures("global_avg_pool2d", x);
  return mean(x, {1, 2});
}

}  // namespace polyad
