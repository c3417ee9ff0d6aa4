// The layers that normalise.
#include "polyad/nn.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

Shape per_channel(const char* layer, std::int64_t channels) {
  require(channels > 0, layer, ": the number of channels must be positive, not ", channels);
  return {channels};
}

}  // namespace

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options) : options_(options) {
  scale_ = add_parameter("scale", ones(per_channel("BatchNorm", channels)));
  shift_ = add_parameter("shift", zeros({channels}));
  running_mean_ = add_buffer("running_mean", zeros({channels}));
  running_variance_ = add_buffer("running_variance", ones({channels}));
}

Tensor BatchNorm::forward(const Tensor& x) const {
  return named([&] {
    return batch_norm(x, scale_, shift_, running_mean_, running_variance_, training(), options_);
  });
}

LayerNorm::LayerNorm(std::int64_t channels, double epsilon, Bias shift) : epsilon_(epsilon) {
  scale_ = add_parameter("scale", ones(per_channel("LayerNorm", channels)));
  if (shift == Bias::learned) shift_ = add_parameter("shift", zeros({channels}));
}

Tensor LayerNorm::forward(const Tensor& x) const {
  return named([&] { return layer_norm(x, scale_, shift_, epsilon_); });
}

RmsNorm::RmsNorm(std::int64_t channels, double epsilon) : epsilon_(epsilon) {
  scale_ = add_parameter("scale", ones(per_channel("RmsNorm", channels)));
}

Tensor RmsNorm::forward(const Tensor& x) const {
  return named([&] { return rms_norm(x, scale_, epsilon_); });
}

GroupNorm::GroupNorm(std::int64_t groups, std::int64_t channels, double epsilon)
    : groups_(groups), epsilon_(epsilon) {
  scale_ = add_parameter("scale", ones(per_channel("GroupNorm", channels)));
  shift_ = add_parameter("shift", zeros({channels}));
  require(groups > 0 && channels % groups == 0, "GroupNorm: ", channels,
          " channels do not divide into ", groups, " groups");
}

Tensor GroupNorm::forward(const Tensor& x) const {
  return named([&] { return group_norm(x, groups_, scale_, shift_, epsilon_); });
}

}  // namespace polyad
