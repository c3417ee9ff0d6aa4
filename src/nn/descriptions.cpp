// The one-line description of each layer, for summaries of a network.
#include "polyad/nn.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

std::string size_text(Size2d size) {
  return size.height == size.width ? join_text(size.height)
                                   : join_text(size.height, 'x', size.width);
}

std::string activation_text(Activation activation) {
  const double slope = activation.negative_slope;
  return slope == 1 ? "" : slope == 0 ? ", relu" : join_text(", leaky relu ", slope);
}

std::string epilogue_text(const Tensor& bias, Activation activation) {
  return join_text(bias.defined() ? "" : ", no bias", activation_text(activation));
}

std::string window_text(const std::string& kernel, const ConvOptions& options) {
  const std::string padding = size_text(options.padding);
  const auto unless = [](const std::string& usual, const char* name, const std::string& value) {
    return value == usual ? "" : join_text(", ", name, ' ', value);
  };
  return join_text(
      ", kernel ", kernel, ", stride ", size_text(options.stride), ", padding ", padding,
      unless(padding, "end padding", size_text(options.end_padding.value_or(options.padding))),
      unless("0", "output padding", size_text(options.output_padding)),
      unless("1", "dilation", size_text(options.dilation)),
      unless("1", "groups", join_text(options.groups)));
}

std::string kernel_text(const Tensor& weight) {
  return join_text(weight.shape()[0], 'x', weight.shape()[1]);
}

// One axis of each factor, as in "10 x 3".
std::string extents(const std::vector<Tensor>& factors, int axis) {
  std::string text;
  for (const Tensor& factor : factors)
    text += join_text(text.empty() ? "" : " x ", factor.shape()[axis]);
  return text;
}

}  // namespace

std::string Reshape::description() const { return join_text("to ", sample_shape_); }

std::string Linear::description() const {
  return join_text(weight_.shape()[0], " -> ", weight_.shape()[1],
                   epilogue_text(bias_, activation_));
}

std::string Embedding::description() const {
  return join_text(weight_.shape()[0], " rows of ", weight_.shape()[1]);
}

std::string Conv2d::description() const {
  return join_text(weight_.shape()[2] * options_.groups, " -> ", weight_.shape()[3],
                   window_text(kernel_text(weight_), options_),
                   epilogue_text(bias_, options_.activation));
}

std::string ConvTranspose2d::description() const {
  return join_text(weight_.shape()[3], " -> ", weight_.shape()[2] * options_.groups,
                   window_text(kernel_text(weight_), options_),
                   epilogue_text(bias_, options_.activation));
}

std::string Conv1d::description() const {
  const ConvOptions both_axes{.stride = options_.stride,
                              .padding = options_.padding,
                              .dilation = options_.dilation,
                              .groups = options_.groups,
                              .end_padding = options_.end_padding};
  return join_text(weight_.shape()[1] * options_.groups, " -> ", weight_.shape()[2],
                   window_text(join_text(weight_.shape()[0]), both_axes),
                   epilogue_text(bias_, options_.activation));
}

std::string LayerNorm::description() const { return join_text(scale_.size(), " channels"); }
std::string RmsNorm::description() const { return join_text(scale_.size(), " channels"); }

std::string GroupNorm::description() const {
  return join_text(scale_.size(), " channels in ", groups_, " groups");
}

std::string MultiHeadAttention::description() const {
  return join_text("width ", output_weight_.shape()[0], ", ", heads_,
                   heads_ > 1 ? " heads" : " head", attends_ == Attends::earlier ? ", causal" : "",
                   epilogue_text(output_bias_, {}));
}

std::string RecurrentLayer::description() const {
  const std::int64_t layers = std::ssize(passes_) / directions_;
  return join_text(passes_[0].input.shape()[0], " -> ", passes_[0].hidden.shape()[0],
                   layers > 1 ? join_text(", ", layers, " layers") : "",
                   directions_ > 1 ? ", bidirectional" : "",
                   epilogue_text(passes_[0].input_bias, {}));
}

std::string BatchNorm::description() const {
  return join_text(scale_.size(), " channels", activation_text(options_.activation));
}

std::string Dropout::description() const { return join_text("probability ", probability_); }

std::string CpLayer::description() const {
  return join_text(extents(factors_, 0), " -> ", output_.shape()[1], ", rank ", output_.shape()[0]);
}

std::string TuckerLayer::description() const {
  return join_text(extents(factors_, 0), " -> ", output_.shape()[1], ", core ",
                   extents(factors_, 1), " x ", output_.shape()[0]);
}

}  // namespace polyad
