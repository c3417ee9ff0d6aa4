// The public convolutions. Each option that the kernels lack is reduced to a convolution without
// it, through other ops, which bring their gradients along.
#include "ops/network/convolution.hpp"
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

Tensor by_groups(Convolution convolution, const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const ConvOptions& options) {
  const Index groups = options.groups;
  if (groups == 1) return convolution(x, weight, bias, options);
  PoolVector<Tensor> parts;
  for (Index group = 0; group < groups; ++group) {
    parts.push_back(convolution(chunk(x, group, groups), chunk(weight, group, groups),
                                bias.defined() ? chunk(bias, group, groups) : bias, options));
  }
  return concatenate(parts, -1);
}

// With one input channel in each group nothing is summed over channels, so each tap is one product
// of elements, for all groups at once.
Tensor depthwise(const Window& w, const Tensor& padded, const Tensor& weight, const Tensor& bias,
                 const ConvOptions& options) {
  const Index copies = w.features / w.channels;
  const Tensor x =
      copies == 1 ? padded
                  : gather(padded, index_table(w.features, [&](Index i) { return i / copies; }), 3);
  const Index columns = weight.shape()[1], count = weight.shape()[0] * columns;
  const Tensor taps = reshape(weight, {count, w.features});
  Tensor y = bias;
  for (Index tap = 0; tap < count; ++tap) {
    const Size2d at{tap / columns * options.dilation.height,
                    tap % columns * options.dilation.width};
    const Tensor term = under_tap(w, x, at) * slice(taps, 0, tap, tap + 1);
    y = y.defined() ? y + term : term;
  }
  const double slope = options.activation.negative_slope;
  return slope == 1 ? y : leaky_relu(y, slope);
}

// Lays the positions that each window reads side by side, so that a dense kernel can stride over
// them.
Tensor side_by_side(const Tensor& padded, int axis, const Slide& slide, Index taps,
                    Index dilation) {
  const auto source = [&](Index i) { return i / taps * slide.stride + i % taps * dilation; };
  return gather(padded, index_table(slide.output * taps, source), axis);
}

// Puts zeros between the taps along one axis of a kernel.
Tensor spread_taps(const Tensor& weight, int axis, Index dilation) {
  const Index taps = weight.shape()[axis];
  const auto source = [&](Index i) { return i % dilation == 0 ? i / dilation : taps; };
  return gather(pad(weight, axis, 0, 1), index_table((taps - 1) * dilation + 1, source), axis);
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
  const bool is_depthwise = options.groups > 1 && weight.shape()[2] == 1;
  if (is_even(options) && !is_dilated(options) && !is_depthwise)
    return by_groups(plain_conv2d, x, weight, bias, options);

  Tensor padded = pad_picture(x, options.padding, end_padding(options));
  const Window window = window_over(op, x.dtype(), padded.shape(), weight.shape()[3],
                                    span_of(weight, options.dilation), options.stride, 0);
  if (is_depthwise) return depthwise(window, padded, weight, bias, options);
  ConvOptions dense = options;
  dense.padding = 0;
  if (options.dilation.height > 1) {
    dense.stride.height = weight.shape()[0];
    padded = side_by_side(padded, 1, window.y, weight.shape()[0], options.dilation.height);
  }
  if (options.dilation.width > 1) {
    dense.stride.width = weight.shape()[1];
    padded = side_by_side(padded, 2, window.x, weight.shape()[1], options.dilation.width);
  }
  return by_groups(plain_conv2d, padded, weight, bias, dense);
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
  const Tensor dense = is_dilated(options)
                           ? spread_taps(spread_taps(weight, 0, dilation.height), 1, dilation.width)
                           : weight;
  if (is_even(options)) return by_groups(plain_conv_transpose2d, x, dense, bias, options);

  // Here padding is what is cut from the result.
  ConvOptions uncut = options;
  uncut.padding = 0;
  const Tensor whole = by_groups(plain_conv_transpose2d, x, dense, bias, uncut);
  const Size2d start = options.padding, end = end_padding(options);
  const Size2d stop{whole.shape()[1] - end.height, whole.shape()[2] - end.width};
  require(start.height < stop.height && start.width < stop.width, op,
          ": the padding leaves nothing of input ", x.shape());
  return slice(slice(whole, 1, start.height, stop.height), 2, start.width, stop.width);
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
