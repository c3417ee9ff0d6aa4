// The standard layers.
#include <cmath>

#include "nn/blank_weights.hpp"
#include "ops/support.hpp"
#include "ops/window.hpp"
#include "polyad/nn.hpp"

namespace polyad {
namespace {

thread_local int blank_scopes = 0;

void require_sizes(const char* layer, std::int64_t in, std::int64_t out) {
  require(in > 0 && out > 0, layer, ": sizes must be positive, not ", in, " and ", out);
}

// Uniform within 1 / sqrt(fan-in), where a weight's fan-in is the product of all but its last axis.
Tensor initial_values(const Shape& shape, const Shape& weight, Rng& rng) {
  if (blank_scopes > 0) return empty(shape);
  const auto fan_in = static_cast<double>(sub_shape(weight, 0, weight.rank() - 1).size());
  return (2 * rand(shape, rng) - 1) / std::sqrt(fan_in);
}

}  // namespace

BlankWeights::BlankWeights() { ++blank_scopes; }
BlankWeights::~BlankWeights() { --blank_scopes; }

Sequential& Sequential::add(std::shared_ptr<Layer> layer) {
  layers_.push_back(add_module(std::to_string(layers_.size()), std::move(layer)));
  return *this;
}

Tensor Sequential::forward(const Tensor& x) const {
  Tensor value = x;
  for (const auto& layer : layers_) value = layer->forward(value);
  return value;
}

Tensor Reshape::forward(const Tensor& x) const {
  const Axis batch = around_axis(x.shape(), checked_axis("Reshape", x, 0));
  // An empty batch could not tell what -1 stands for, so one sample settles it.
  const Shape sample =
      batch.length > 0 ? sample_shape_ : reshape(empty({batch.inner}), sample_shape_).shape();
  return reshape(x, joined({batch.length}, sample));
}

Linear::Linear(std::int64_t in, std::int64_t out, Rng& rng, Activation activation, Bias bias)
    : activation_(activation) {
  require_sizes("Linear", in, out);
  weight_ = add_parameter("weight", initial_values({in, out}, {in, out}, rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, {in, out}, rng));
}

Tensor Linear::forward(const Tensor& x) const { return linear(x, weight_, bias_, activation_); }

Embedding::Embedding(std::int64_t count, std::int64_t width, Rng& rng, double deviation) {
  require_sizes("Embedding", count, width);
  weight_ = add_parameter("weight", deviation * randn({count, width}, rng));
}

Tensor Embedding::forward(const Tensor& indices) const { return gather(weight_, indices); }

Conv2d::Conv2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
               const ConvOptions& options, Bias bias)
    : options_(options) {
  require_sizes("Conv2d", in, out);
  require_sliding("Conv2d", kernel, options.stride, options.padding);
  const Shape shape{kernel.height, kernel.width, in, out};
  weight_ = add_parameter("weight", initial_values(shape, shape, rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, shape, rng));
}

Tensor Conv2d::forward(const Tensor& x) const { return conv2d(x, weight_, bias_, options_); }

ConvTranspose2d::ConvTranspose2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
                                 const ConvOptions& options, Bias bias)
    : options_(options) {
  require_sizes("ConvTranspose2d", in, out);
  require_sliding("ConvTranspose2d", kernel, options.stride, options.padding);
  const Shape shape{kernel.height, kernel.width, out, in};
  weight_ = add_parameter("weight", initial_values(shape, shape, rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, shape, rng));
}

Tensor ConvTranspose2d::forward(const Tensor& x) const {
  return conv_transpose2d(x, weight_, bias_, options_);
}

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options) : options_(options) {
  require(channels > 0, "BatchNorm: the number of channels must be positive, not ", channels);
  scale_ = add_parameter("scale", ones({channels}));
  shift_ = add_parameter("shift", zeros({channels}));
  running_mean_ = add_buffer("running_mean", zeros({channels}));
  running_variance_ = add_buffer("running_variance", ones({channels}));
}

Tensor BatchNorm::forward(const Tensor& x) const {
  return batch_norm(x, scale_, shift_, running_mean_, running_variance_, training(), options_);
}

Dropout::Dropout(double probability, Rng& rng) : probability_(probability) {
  masks_ =
      add_buffer("masks", tensor({2}, {static_cast<double>(rng.below(INT32_MAX)), 0}, DType::i32));
  require(probability >= 0 && probability <= 1,
          "Dropout: the probability must be from 0 to 1, not ", probability);
}

Tensor Dropout::forward(const Tensor& x) const {
  if (!training()) return x;
  const std::span<std::int32_t> masks = masks_.mutable_values<std::int32_t>();
  Rng rng(masks[0], masks[1]);
  masks[1] = masks[1] % INT32_MAX + 1;
  return dropout(x, probability_, rng);
}

MaxPool2d::MaxPool2d(Size2d window, Size2d stride, Size2d padding)
    : Lambda([=](const Tensor& x) { return max_pool2d(x, window, stride, padding); }) {}

AvgPool2d::AvgPool2d(Size2d window, Size2d stride, Size2d padding)
    : Lambda([=](const Tensor& x) { return avg_pool2d(x, window, stride, padding); }) {}

}  // namespace polyad
