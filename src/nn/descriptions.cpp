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

std::string window_text(const Tensor& weight, const ConvOptions& options) {
  const std::string extra = size_text(options.output_padding);
  return join_text(", kernel ", weight.shape()[0], 'x', weight.shape()[1], ", stride ",
                   size_text(options.stride), ", padding ", size_text(options.padding),
                   extra == "0" ? "" : ", output padding " + extra);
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
  return join_text(weight_.shape()[2], " -> ", weight_.shape()[3], window_text(weight_, options_),
                   epilogue_text(bias_, options_.activation));
}

std::string ConvTranspose2d::description() const {
  return join_text(weight_.shape()[3], " -> ", weight_.shape()[2], window_text(weight_, options_),
                   epilogue_text(bias_, options_.activation));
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
