// ONNX's operators for networks. They have the channels second, and Polyad has them last.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx/node.hpp"

namespace polyad::onnx {
namespace {

using In = const Node&;

Tensor moved_axis(const Tensor& x, int from, int to) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return permute(x, order);
}

Tensor channels_last(const Tensor& x) { return moved_axis(x, 1, x.rank() - 1); }
Tensor channels_second(const Tensor& x) { return moved_axis(x, x.rank() - 1, 1); }

Tensor pictures(In n) {
  decline_if(n[0].rank() != 4, "another number of dimensions");
  return channels_last(n[0]);
}

Size2d pair_of(In n, const char* name, std::int64_t otherwise, std::size_t first = 0) {
  const Integers sizes = n.integers(name, Integers(4, otherwise));
  return {sizes[first], sizes[first + 1]};
}

ConvOptions window_options(In n) {
  decline_if(n.text("auto_pad", "NOTSET") != "NOTSET" || n.has("output_shape"),
             "automatic padding");
  return {.stride = pair_of(n, "strides", 1),
          .padding = pair_of(n, "pads", 0),
          .output_padding = pair_of(n, "output_padding", 0),
          .dilation = pair_of(n, "dilations", 1),
          .groups = n.integer("group", 1),
          .end_padding = pair_of(n, "pads", 0, 2)};
}

auto convolution(decltype(&conv2d) op) {
  return [op](In n) {
    const Tensor x = pictures(n);
    return channels_second(op(x, permute(n[1], {2, 3, 1, 0}), n[2], window_options(n)));
  };
}

auto pooling(decltype(&max_pool2d) op) {
  return [op](In n) {
    const Tensor x = pictures(n);
    const ConvOptions window = window_options(n);
    const Size2d start = window.padding, end = *window.end_padding;
    decline_if(n.integer("ceil_mode") == 1 || window.dilation.height > 1 ||
                   start.height != end.height || start.width != end.width,
               "an uneven or dilated window");
    decline_if(op == avg_pool2d && start.height > 0 && n.integer("count_include_pad") == 0,
               "padding that is not counted");
    return channels_second(op(x, pair_of(n, "kernel_shape", 0), window.stride, start));
  };
}

auto global_pooling(Tensor (*op)(const Tensor&)) {
  return [op](In n) { return reshape(op(pictures(n)), {n[0].shape()[0], -1, 1, 1}); };
}

Tensor resized(In n) {
  const Tensor x = pictures(n);
  const std::string mode = n.text("mode", "nearest"),
                    grid = n.text("coordinate_transformation_mode", "half_pixel");
  decline_if(n.has("axes") || n.has("antialias") || n.has("keep_aspect_ratio_policy"),
             "a further option");
  decline_if(
      mode != "nearest" && (mode != "linear" || (grid != "half_pixel" && grid != "align_corners")),
      "another filter");
  const auto extent = [&](int axis) {
    const double wanted = n[3].defined()
                              ? n[3].at({axis})
                              : n[2].at({axis}) * static_cast<double>(n[0].shape()[axis]);
    decline_if(wanted != std::floor(wanted), "a size that is not whole");
    // By a whole factor, ONNX's default rounding picks the same pixels as Polyad's.
    decline_if(mode == "nearest" && (grid != "half_pixel" || n.has("nearest_mode") ||
                                     std::fmod(wanted, n[0].shape()[axis]) != 0),
               "another rounding");
    return static_cast<std::int64_t>(wanted);
  };
  return channels_second(
      interpolate(x, {extent(2), extent(3)},
                  {mode == "linear" ? Interpolation::bilinear : Interpolation::nearest,
                   grid == "align_corners"}));
}

Tensor sampled(In n) {
  const std::map<std::string, PadMode> paddings{{"zeros", PadMode::constant},
                                                {"border", PadMode::replicate},
                                                {"reflection", PadMode::reflect}};
  const std::string mode = n.text("mode", "linear");
  decline_if(mode == "cubic", "another filter");
  return channels_second(
      grid_sample(pictures(n), n[1],
                  {mode == "linear" ? Interpolation::bilinear : Interpolation::nearest,
                   paddings.at(n.text("padding_mode", "zeros")), n.integer("align_corners") == 1}));
}

Tensor loss_of(In n) {
  const std::map<std::string, Reduction> reductions{
      {"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}};
  CrossEntropyOptions options{reductions.at(n.text("reduction", "mean")), n[2]};
  if (n.has("ignore_index")) options.ignored = n.integer("ignore_index");
  return cross_entropy(channels_last(n[0]), n[1], options);
}

Tensor attended(In n) {
  decline_if(n[4].defined() || n[6].defined() || n.has("softcap"), "a cache or a cap");
  decline_if(n.has("left_window_size") || n.has("right_window_size"), "a sliding window");
  const auto heads_of = [](const Tensor& x, int heads) {
    return x.rank() == 4 ? x : transpose(reshape(x, {x.shape()[0], x.shape()[1], heads, -1}), 1, 2);
  };
  const Tensor queries = heads_of(n[0], n.integer("q_num_heads"));
  const auto for_each_head = [&](const Tensor& x) {
    const Tensor own = heads_of(x, n.integer("kv_num_heads"));
    const std::int64_t heads = queries.shape()[1], sharing = heads / own.shape()[1];
    return gather(own, floor_divide(arange(heads, DType::i32), static_cast<double>(sharing)), 1);
  };
  AttentionOptions options{.causal = n.integer("is_causal") == 1};
  if (n[3].defined()) (n[3].dtype() == DType::i32 ? options.mask : options.bias) = n[3];
  if (n.has("scale")) options.scale = n.number("scale", 1);
  const Tensor y = attention(queries, for_each_head(n[1]), for_each_head(n[2]), options);
  return n[0].rank() == 4 ? y : reshape(transpose(y, 1, 2), {y.shape()[0], y.shape()[2], -1});
}

Tensors recurrent(In n) {
  decline_if(n[4].defined() || n[5].defined() || n[7].defined() || n.has("direction"),
             "lengths, peepholes or a direction");
  const auto reordered = [&](const Tensor& rows) {
    Tensors parts;
    // ONNX has the gates in the order input, output, forget, cell.
    for (const int gate : {0, 2, 3, 1}) parts.push_back(chunk(rows, gate, 4, 0));
    return concatenate(parts, 0);
  };
  RecurrentWeights weights{transpose(reordered(unbind(n[1])[0])),
                           transpose(reordered(unbind(n[2])[0]))};
  if (n[3].defined()) {
    weights.input_bias = reordered(chunk(unbind(n[3])[0], 0, 2));
    weights.hidden_bias = reordered(chunk(unbind(n[3])[0], 1, 2));
  }
  const bool is_batch_first = n.integer("layout") == 1;
  const auto [outputs, last] = lstm(is_batch_first ? n[0] : transpose(n[0], 0, 1), weights, {});
  if (is_batch_first) return {stack({outputs}, 2), stack({last.hidden}, 1)};
  return {stack({transpose(outputs, 0, 1)}, 1), stack({last.hidden})};
}

}  // namespace

Operators network_operators() {
  // clang-format off
  return {
    {"Conv", convolution(conv2d)}, {"ConvTranspose", convolution(conv_transpose2d)},
    {"MaxPool", pooling(max_pool2d)}, {"AveragePool", pooling(avg_pool2d)},
    {"GlobalMaxPool", global_pooling(global_max_pool2d)},
    {"GlobalAveragePool", global_pooling(global_avg_pool2d)},
    {"Resize", resized}, {"GridSample", sampled}, {"SoftmaxCrossEntropyLoss", loss_of},
    {"Attention", attended},
    {"LSTM", recurrent},
    {"LayerNormalization", [](In n) { return layer_norm(n[0], n[1], n[2], n.number("epsilon", 1e-5)); }},
    {"RMSNormalization", [](In n) { return rms_norm(n[0], n[1], n.number("epsilon", 1e-5)); }},
    {"GroupNormalization", [](In n) {
       return channels_second(group_norm(channels_last(n[0]), n.integer("num_groups"), n[1], n[2],
                                         n.number("epsilon", 1e-5))); }},
    {"InstanceNormalization", [](In n) {
       return channels_second(group_norm(channels_last(n[0]), n[1].size(), n[1], n[2],
                                         n.number("epsilon", 1e-5))); }},
    {"BatchNormalization", [](In n) {
       return channels_second(batch_norm(channels_last(n[0]), n[1], n[2], n[3], n[4],
                              n.integer("training_mode") == 1, {.epsilon = n.number("epsilon", 1e-5)})); }},
  };
  // clang-format on
}

}  // namespace polyad::onnx
