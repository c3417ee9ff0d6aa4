// Convolution and its transpose. Each is the other's gradient.
#include "ops/support.hpp"
#include "ops/window.hpp"

namespace polyad {
namespace {

void require_operands(const char* op, const Tensor& x, const Tensor& weight, const Tensor& bias,
                      int input_axis, const char* layout) {
  require_real(op, {x, weight}, bias);
  require_pictures(op, x);
  require(weight.rank() == 4 && weight.size() > 0 && weight.shape()[input_axis] == x.shape()[3], op,
          ": input ", x.shape(), " does not fit weight ", weight.shape(), ", which is ", layout);
}

Size2d kernel_of(const Tensor& weight) { return {weight.shape()[0], weight.shape()[1]}; }

// Each of the three passes has one multiply-add for each weight at each position of the output.
void count_pass(const Window& w) {
  count_flops(2, w.batch, w.y.output, w.x.output, w.y.kernel, w.x.kernel, w.channels, w.features);
}

Tensor weight_gradient(const Window& window, const Tensor& image, const Tensor& output) {
  Tensor gradient = empty(weight_shape(window), window.dtype);
  backend().convolve_weight_gradient(window, raw(image), raw(output), raw(gradient));
  count_pass(window);
  return gradient;
}

// The shape of an image that a convolution with these options would turn into x's.
Shape upsampled_shape(const Tensor& x, const Tensor& weight, const ConvOptions& options) {
  const auto [stride, padding, extra, activation] = options;
  const Size2d kernel = kernel_of(weight);
  require_sliding("conv_transpose2d", kernel, stride, padding);
  require(extra.height >= 0 && extra.height < stride.height && extra.width >= 0 &&
              extra.width < stride.width,
          "conv_transpose2d: the output padding ", extra.height, "x", extra.width,
          " must be less than the stride ", stride.height, "x", stride.width);
  const Index height =
      (x.shape()[1] - 1) * stride.height + kernel.height - 2 * padding.height + extra.height;
  const Index width =
      (x.shape()[2] - 1) * stride.width + kernel.width - 2 * padding.width + extra.width;
  require(height > 0 && width > 0, "conv_transpose2d: padding ", padding.height, "x", padding.width,
          " leaves nothing of input ", x.shape());
  return {x.shape()[0], height, width, weight.shape()[2]};
}

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  constexpr const char* op = "conv2d";
  const OpScope scope(op);
  require_operands(op, x, weight, bias, 2, "[height, width, in, out]");
  require(options.output_padding.height == 0 && options.output_padding.width == 0, op,
          ": output padding is only for conv_transpose2d");
  const Window window = window_over(op, x.dtype(), x.shape(), weight.shape()[3], kernel_of(weight),
                                    options.stride, options.padding);
  const Tensor y = empty(output_shape(window), x.dtype());
  const FusedEnding ending(op, bias, options.activation, y);
  backend().convolve(window, raw(x), raw(weight), ending.epilogue(), raw(y));
  count_pass(window);
  return record(op, y, {x, weight, bias},
                [window, ending, x = Saved(x), weight = Saved(weight)](const Tensor& grad,
                                                                       InputGradients& inputs) {
                  const Tensor passed = ending.backward(grad, inputs);
                  if (inputs.wanted(1)) inputs.add(1, weight_gradient(window, *x, passed));
                  if (!inputs.wanted(0)) return;
                  Tensor x_gradient = empty_like(*x);
                  backend().convolve_adjoint(window, raw(passed), raw(*weight), {},
                                             raw(x_gradient));
                  count_pass(window);
                  inputs.add(0, std::move(x_gradient));
                });
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvOptions& options) {
  constexpr const char* op = "conv_transpose2d";
  const OpScope scope(op);
  require_operands(op, x, weight, bias, 3, "[height, width, out, in]");
  const Tensor y = empty(upsampled_shape(x, weight, options), x.dtype());
  const Window window = window_over(op, x.dtype(), y.shape(), x.shape()[3], kernel_of(weight),
                                    options.stride, options.padding);
  const FusedEnding ending(op, bias, options.activation, y);
  backend().convolve_adjoint(window, raw(x), raw(weight), ending.epilogue(), raw(y));
  count_pass(window);
  return record(op, y, {x, weight, bias},
                [window, ending, x = Saved(x), weight = Saved(weight)](const Tensor& grad,
                                                                       InputGradients& inputs) {
                  const Tensor passed = ending.backward(grad, inputs);
                  if (inputs.wanted(1)) inputs.add(1, weight_gradient(window, passed, *x));
                  if (!inputs.wanted(0)) return;
                  Tensor x_gradient = empty_like(*x);
                  backend().convolve(window, raw(passed), raw(*weight), {}, raw(x_gradient));
                  count_pass(window);
                  inputs.add(0, std::move(x_gradient));
                });
}

}  // namespace polyad
