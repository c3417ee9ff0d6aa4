// The public convolutions. Each option that the kernels lack is reduced to a convolution without
// it, through other ops, which bring their gradients along.
#include "ops/network/convolution.hpp"
#include "ops/network/phases.hpp"
#include "ops/network/window.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

using Convolution = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&);

Size2d end_padding(const ConvOptions& options) {
  return options.end_padding.value_or(options.padding);
}

bool is_even(const ConvOptions& options) {
  const Size2d end = end_padding(options);
  return end.height == options.padding.height && end.width == options.padding.width;
}

bool is_dilated(const ConvOptions& options) {
  return options.dilation.height > 1 || options.dilation.width > 1;
}

// How far the dilated kernel reaches.
Size2d span_of(const Tensor& weight, Size2d dilation) {
  return {(weight.shape()[0] - 1) * dilation.height + 1,
          (weight.shape()[1] - 1) * dilation.width + 1};
}

Tensor activated(const Tensor& x, Activation activation) {
  return activation.negative_slope == 1 ? x : leaky_relu(x, activation.negative_slope);
}

// Each group turns `sources` channels of x into `targets` of the result. If those are few, its
// products would leave the kernels mostly idle. So this takes one source of every group at a time,
// with a copy for each of its targets, which makes the convolution depthwise.
Tensor by_sources(Convolution convolution, const Tensor& x, const Tensor& weight,
                  const Tensor& bias, const ConvOptions& options, Index sources, Index targets) {
  const Shape& shape = weight.shape();
  const Index results = options.groups * targets, features = shape[3];
  const Tensor taps = reshape(weight, {shape[0], shape[1], 1, shape[2] * features});
  ConvOptions depthwise = options;
  depthwise.groups = results;
  if (sources > 1) depthwise.activation = {};
  Tensor y;
  for (Index source = 0; source < sources; ++source) {
    const auto channel = [&](Index i) { return i / targets * sources + source; };
    const auto tap = [&](Index i) {
      return convolution == plain_conv2d ? source * features + i
                                         : i % targets * features + channel(i);
    };
    const Tensor term = convolution(gather(x, index_table(results, channel), 3),
                                    gather(taps, index_table(results, tap), 3),
                                    source == 0 ? bias : Tensor(), depthwise);
    y = source == 0 ? term : y + term;
  }
  return sources > 1 ? activated(y, options.activation) : y;
}

Tensor by_groups(Convolution convolution, const Tensor& x, const Tensor& weight, const Tensor& bias,
                 ConvOptions options) {
  const Index groups = options.groups, sources = x.shape()[3] / groups;
  const Index targets = weight.shape()[2] * weight.shape()[3] / x.shape()[3];
  if (groups == 1 || sources * targets == 1) return convolution(x, weight, bias, options);
  if (sources == 1 || (sources <= 4 && targets < 8))
    return by_sources(convolution, x, weight, bias, options, sources, targets);
  options.groups = 1;
  PoolVector<Tensor> parts;
  for (Index group = 0; group < groups; ++group) {
    parts.push_back(convolution(chunk(x, group, groups), chunk(weight, group, groups),
                                bias.defined() ? chunk(bias, group, groups) : bias, options));
  }
  return concatenate(parts, -1);
}

// Axis 2 of the weight holds one group's channels on the image's side, and axis 3 all the features.
void require_operands(const char* op, const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const ConvOptions& options, bool is_transposed) {
  require_real(op, {x, weight}, bias);
  require_pictures(op, x);
  require_at_least(op, "number of groups", options.groups, 1);
  const bool is_weight = weight.rank() == 4 && weight.size() > 0;
  const Index channels = is_weight ? weight.shape()[2] * options.groups : 0;
  const Index features = is_weight ? weight.shape()[3] : 0;
  require((is_transposed ? features : channels) == x.shape()[3], op, ": input ", x.shape(),
          " does not fit weight ", weight.shape(), ", which is [height, width, ",
          is_transposed ? "out" : "in", options.groups > 1 ? " / groups, " : ", ",
          is_transposed ? "in]" : "out]");
  require_convolution(op, channels, features, {weight.shape()[0], weight.shape()[1]}, options);
  require_per_channel(op, "bias", bias, is_transposed ? channels : features);
}

}  // namespace

void require_convolution(const char* op, std::int64_t in, std::int64_t out, Size2d kernel,
                         const ConvOptions& options) {
  require_sliding(op, kernel, options.stride, options.padding);
  require_at_least(op, "end padding", end_padding(options), 0);
  require_at_least(op, "dilation", options.dilation, 1);
  require_slope(op, options.activation.negative_slope);
  require(options.groups > 0 && in % options.groups == 0 && out % options.groups == 0, op, ": ", in,
          " and ", out, " channels do not both divide into ", options.groups, " groups");
}

ConvOptions as_2d(const Conv1dOptions& options) {
  return {.stride = {1, options.stride},
          .padding = {0, options.padding},
          .activation = options.activation,
          .dilation = {1, options.dilation},
          .groups = options.groups,
          .end_padding = Size2d{0, options.end_padding.value_or(options.padding)}};
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  constexpr const char* op = "conv2d";
  const OpScope scope(op);
  require_operands(op, x, weight, bias, options, false);
  require(options.output_padding.height == 0 && options.output_padding.width == 0, op,
          ": output padding is only for conv_transpose2d");
  if (is_even(options) && !is_dilated(options))
    return by_groups(plain_conv2d, x, weight, bias, options);

  ConvOptions unpadded = options;
  unpadded.padding = 0;
  const Size2d start = options.padding, end = end_padding(options);
  if (!is_dilated(options))
    return by_groups(plain_conv2d, pad_picture(x, start, end), weight, bias, unpadded);

  const Shape padded{x.shape()[0], x.shape()[1] + start.height + end.height,
                     x.shape()[2] + start.width + end.width, x.shape()[3]};
  Window window = window_over(op, x.dtype(), padded, weight.shape()[3],
                              span_of(weight, options.dilation), options.stride, 0);
  window.y = {x.shape()[1], window.y.output, window.y.kernel, window.y.stride, start.height};
  window.x = {x.shape()[2], window.x.output, window.x.kernel, window.x.stride, start.width};
  const Phases phases(window, weight, options.dilation);
  const Tensor pixels = pad(reshape(x, {window.batch, phases.pixels(), window.channels}), 1, 0, 1);
  const Tensor y =
      by_groups(plain_conv2d, reshape(gather(pixels, phases.image_pixels(), 1), phases.image()),
                weight, bias, unpadded);
  return reshape(gather(reshape(y, phases.outputs_by_sample()), phases.output_pixels(), 1),
                 output_shape(window));
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvOptions& options) {
  constexpr const char* op = "conv_transpose2d";
  const OpScope scope(op);
  require_operands(op, x, weight, bias, options, true);
  const Size2d stride = options.stride, extra = options.output_padding, dilation = options.dilation;
  require(extra.height >= 0 && extra.height < stride.height && extra.width >= 0 &&
              extra.width < stride.width,
          op, ": the output padding ", extra.height, "x", extra.width,
          " must be less than the stride ", stride.height, "x", stride.width);
  if (is_even(options) && !is_dilated(options))
    return by_groups(plain_conv_transpose2d, x, weight, bias, options);

  // This is the adjoint of conv2d's steps, in reverse. Here padding is what is cut from the result.
  const Size2d span = span_of(weight, dilation), start = options.padding,
               end = end_padding(options);
  const Index height =
      (x.shape()[1] - 1) * stride.height + span.height + extra.height - start.height - end.height;
  const Index width =
      (x.shape()[2] - 1) * stride.width + span.width + extra.width - start.width - end.width;
  require(height > 0 && width > 0, op, ": the padding leaves nothing of input ", x.shape());
  const Window window{x.dtype(),
                      x.shape()[0],
                      {height, x.shape()[1], span.height, stride.height, start.height},
                      {width, x.shape()[2], span.width, stride.width, start.width},
                      weight.shape()[2] * options.groups,
                      x.shape()[3]};
  const Phases phases(window, weight, dilation);
  const Tensor outputs =
      scatter_add(reshape(x, {window.batch, x.shape()[1] * x.shape()[2], window.features}),
                  phases.output_pixels(), 1, zeros(phases.outputs_by_sample(), x.dtype()));
  const Tensor images = by_groups(plain_conv_transpose2d, reshape(outputs, phases.output()), weight,
                                  {}, {.stride = stride, .groups = options.groups});
  const Tensor pixels =
      scatter_add(reshape(images, phases.image_by_sample()), phases.image_pixels(), 1,
                  zeros({window.batch, phases.pixels() + 1, window.channels}, x.dtype()));
  const Tensor y = reshape(slice(pixels, 1, 0, phases.pixels()), image_shape(window));
  return activated(bias.defined() ? y + bias : y, options.activation);
}

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const Conv1dOptions& options) {
  const OpScope scope("conv1d");
  require_real("conv1d", {x, weight}, bias);
  require(x.rank() == 3 && weight.rank() == 3 && options.groups > 0 &&
              x.shape()[2] / options.groups == weight.shape()[1],
          "conv1d: input ", x.shape(), " and weight ", weight.shape(),
          " are not [batch, length, in] and [kernel, in / groups, out], with ", options.groups,
          " for groups");
  require_convolution("conv1d", x.shape()[2], weight.shape()[2], {1, weight.shape()[0]},
                      as_2d(options));
  const Index span = (weight.shape()[0] - 1) * options.dilation + 1;
  require(span <= x.shape()[1] + options.padding + options.end_padding.value_or(options.padding),
          "conv1d: a kernel that spans ", span, " does not fit input ", x.shape(),
          " with its padding");
  const Tensor y = conv2d(reshape(x, {x.shape()[0], 1, x.shape()[1], x.shape()[2]}),
                          reshape(weight, joined({1}, weight.shape())), bias, as_2d(options));
  return reshape(y, without_axis(y.shape(), 1));
}

}  // namespace polyad
