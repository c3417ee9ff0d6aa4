// Convolution and transposed convolution, with their gradients.
//
// A convolution relates three arrays:
//
//   image   [batch, height, width, channels]
//   weight  [kernel height, kernel width, channels, features]
//   output  [batch, output height, output width, features]   Features are its channels.
//
// Copy each window of the image into one row of a matrix, patches(image), and view the weight as
// [kernel height * kernel width * channels, features]. Then the convolution is a
// matrix product, and has a matrix product's gradients. With ' for the transpose and d for the
// gradient of the loss, the backend's three passes are:
//
//   convolve                    output   = patches(image) weight
//   convolve_adjoint            d image  = the rows of (d output) weight', each added back to the
//                                          window that it came from
//   convolve_weight_gradient    d weight = patches(image)' (d output)
//
// Transposed convolution is defined as the second pass, so it makes an image from an output. The
// gradient of a linear map is its adjoint, and the adjoint's adjoint is the map again. So it needs
// the same three passes, with the first two swapped.
//
// backend/reference/convolution.cpp has the passes as plain loops, index by index. The fast ones
// are in backend/cpu/simd/convolution/. convolution_options.cpp has the public ops, and reduces
// groups, dilation and uneven padding to what is here.
#include "ops/network/convolution.hpp"

#include "ops/network/window.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

Size2d kernel_of(const Tensor& weight) { return {weight.shape()[0], weight.shape()[1]}; }

Window window_for(const char* op, const Shape& image, const Tensor& weight,
                  const ConvOptions& options) {
  Window window = window_over(op, weight.dtype(), image, weight.shape()[3], kernel_of(weight),
                              options.stride, options.padding);
  window.is_depthwise = options.groups > 1;
  return window;
}

// Each of the three passes has one multiply-add for each weight at each position of the output.
void count_pass(const Window& w) {
  count_flops(2, w.batch, w.y.output, w.x.output, w.y.kernel, w.x.kernel, weight_channels(w),
              w.features);
}

// Each pass is an op, whose gradients are the other two passes. That gives second derivatives.
Tensor convolved(const Window& window, const Tensor& image, const Tensor& weight);
Tensor weight_gradient(const Window& window, const Tensor& image, const Tensor& output);

// d output, weight -> d image
Tensor adjoint(const Window& window, const Tensor& output, const Tensor& weight) {
  const Tensor image = empty(image_shape(window), window.dtype);
  backend().convolve_adjoint(window, raw(output), raw(weight), {}, raw(image));
  count_pass(window);
  return record_differentiable("convolve_adjoint", image, {output, weight},
                               [window, output = Saved(output), weight = Saved(weight)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 if (inputs.wanted(0))
                                   inputs.add(0, convolved(window, grad, *weight));
                                 if (inputs.wanted(1))
                                   inputs.add(1, weight_gradient(window, grad, *output));
                               });
}

// image, weight -> output
Tensor convolved(const Window& window, const Tensor& image, const Tensor& weight) {
  const Tensor output = empty(output_shape(window), window.dtype);
  backend().convolve(window, raw(image), raw(weight), {}, raw(output));
  count_pass(window);
  return record_differentiable("convolve", output, {image, weight},
                               [window, image = Saved(image), weight = Saved(weight)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 if (inputs.wanted(0))
                                   inputs.add(0, adjoint(window, grad, *weight));
                                 if (inputs.wanted(1))
                                   inputs.add(1, weight_gradient(window, *image, grad));
                               });
}

// image, d output -> d weight
Tensor weight_gradient(const Window& window, const Tensor& image, const Tensor& output) {
  const Tensor gradient = empty(weight_shape(window), window.dtype);
  backend().convolve_weight_gradient(window, raw(image), raw(output), raw(gradient));
  count_pass(window);
  return record_differentiable("convolve_weight_gradient", gradient, {image, output},
                               [window, image = Saved(image), output = Saved(output)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 if (inputs.wanted(0))
                                   inputs.add(0, adjoint(window, *output, grad));
                                 if (inputs.wanted(1))
                                   inputs.add(1, convolved(window, *image, grad));
                               });
}

// The shape of an image that a convolution with these options would turn into x's.
Shape upsampled_shape(const Tensor& x, const Tensor& weight, const ConvOptions& options) {
  const Size2d stride = options.stride, padding = options.padding, extra = options.output_padding;
  const Size2d kernel = kernel_of(weight);
  const Index height =
      (x.shape()[1] - 1) * stride.height + kernel.height - 2 * padding.height + extra.height;
  const Index width =
      (x.shape()[2] - 1) * stride.width + kernel.width - 2 * padding.width + extra.width;
  require(height > 0 && width > 0, "conv_transpose2d: padding ", padding.height, "x", padding.width,
          " leaves nothing of input ", x.shape());
  return {x.shape()[0], height, width, weight.shape()[2] * options.groups};
}

}  // namespace

// Here x is the window's image, and y is its output. The closure numbers the inputs as record() was
// given them: 0 is x, 1 the weight and 2 the bias.
Tensor plain_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                    const ConvOptions& options) {
  constexpr const char* op = "conv2d";
  const Window window = window_for(op, x.shape(), weight, options);
  const Tensor y = empty(output_shape(window), x.dtype());
  const FusedEpilogue epilogue(op, bias, options.activation, y);
  backend().convolve(window, raw(x), raw(weight), epilogue.for_kernel(), raw(y));
  count_pass(window);
  return record_differentiable(op, y, {x, weight, bias},
                               [window, epilogue, x = Saved(x), weight = Saved(weight)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 // Back through the activation and the bias, to the convolution's
                                 // own output.
                                 const Tensor dy = epilogue.backward(grad, inputs);
                                 if (inputs.wanted(1))
                                   inputs.add(1, weight_gradient(window, *x, dy));
                                 if (inputs.wanted(0)) inputs.add(0, adjoint(window, dy, *weight));
                               });
}

// Here x is the window's output, and y is its image.
Tensor plain_conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const ConvOptions& options) {
  constexpr const char* op = "conv_transpose2d";
  const Tensor y = empty(upsampled_shape(x, weight, options), x.dtype());
  const Window window = window_for(op, y.shape(), weight, options);
  const FusedEpilogue epilogue(op, bias, options.activation, y);
  backend().convolve_adjoint(window, raw(x), raw(weight), epilogue.for_kernel(), raw(y));
  count_pass(window);
  return record_differentiable(op, y, {x, weight, bias},
                               [window, epilogue, x = Saved(x), weight = Saved(weight)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 const Tensor dy = epilogue.backward(grad, inputs);
                                 if (inputs.wanted(1))
                                   inputs.add(1, weight_gradient(window, dy, *x));
                                 if (inputs.wanted(0))
                                   inputs.add(0, convolved(window, dy, *weight));
                               });
}

}  // namespace polyad
