// The standard layers.
#include "nn/initial_values.hpp"
#include "ops/network/convolution.hpp"
#include "ops/support.hpp"
#include "polyad/nn.hpp"

namespace polyad {

Sequential& Sequential::add(std::shared_ptr<Layer> layer) {
  layers_.push_back(add_module(std::to_string(layers_.size()), std::move(layer)));
  return *this;
}

Layer& Sequential::at(std::size_t index) const {
  require(index < layers_.size(), "Sequential: there is no layer ", index, " among ",
          layers_.size());
  return *layers_[index];
}

void Sequential::replace(std::size_t index, std::shared_ptr<Layer> layer) {
  at(index);  // Throws if there is no such layer.
  replace_module(std::to_string(index), layer);
  layers_[index] = std::move(layer);
}

Tensor Sequential::forward(const Tensor& x) const {
  Tensor value = x;
  for (const auto& layer : layers_) value = (*layer)(value);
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
  weight_ = add_parameter("weight", initial_values({in, out}, in, rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, in, rng));
}

Tensor Linear::forward(const Tensor& x) const {
  return named([&] { return linear(x, weight_, bias_, activation_); });
}

Embedding::Embedding(std::int64_t count, std::int64_t width, Rng& rng, double deviation) {
  require_sizes("Embedding", count, width);
  weight_ = add_parameter("weight", deviation * randn({count, width}, rng));
}

Tensor Embedding::forward(const Tensor& indices) const {
  return named([&] { return gather(weight_, indices); });
}

Conv2d::Conv2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
               const ConvOptions& options, Bias bias)
    : options_(options) {
  require_sizes("Conv2d", in, out);
  require_convolution("Conv2d", in, out, kernel, options);
  const Shape taps{kernel.height, kernel.width, in / options.groups};
  weight_ = add_parameter("weight", initial_values(joined(taps, {out}), taps.size(), rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, taps.size(), rng));
}

Tensor Conv2d::forward(const Tensor& x) const {
  return named([&] { return conv2d(x, weight_, bias_, options_); });
}

ConvTranspose2d::ConvTranspose2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
                                 const ConvOptions& options, Bias bias)
    : options_(options) {
  require_sizes("ConvTranspose2d", in, out);
  require_convolution("ConvTranspose2d", in, out, kernel, options);
  const Shape taps{kernel.height, kernel.width, out / options.groups};
  weight_ = add_parameter("weight", initial_values(joined(taps, {in}), taps.size(), rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, taps.size(), rng));
}

Tensor ConvTranspose2d::forward(const Tensor& x) const {
  return named([&] { return conv_transpose2d(x, weight_, bias_, options_); });
}

Conv1d::Conv1d(std::int64_t in, std::int64_t out, std::int64_t kernel, Rng& rng,
               const Conv1dOptions& options, Bias bias)
    : options_(options) {
  require_sizes("Conv1d", in, out);
  require_convolution("Conv1d", in, out, {1, kernel}, as_2d(options));
  const Shape taps{kernel, in / options.groups};
  weight_ = add_parameter("weight", initial_values(joined(taps, {out}), taps.size(), rng));
  if (bias == Bias::learned) bias_ = add_parameter("bias", initial_values({out}, taps.size(), rng));
}

Tensor Conv1d::forward(const Tensor& x) const {
  return named([&] { return conv1d(x, weight_, bias_, options_); });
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

GlobalAvgPool2d::GlobalAvgPool2d() : Lambda(global_avg_pool2d) {}

Upsample::Upsample(Size2d factor, const UpsampleOptions& options)
    : Lambda([=](const Tensor& x) { return upsample(x, factor, options); }) {}

}  // namespace polyad
