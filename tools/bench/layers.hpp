// The parts of the benchmarks' networks: the library's own layers, or the same as a user would
// write them from elementary ops. Only dense convolution, products and pooling are common to both.
#pragma once

#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "polyad/polyad.hpp"

namespace polyad::bench {

template <class... Layers>
Sequential chain(Layers... layers) {
  Sequential all;
  (all.add(std::move(layers)), ...);
  return all;
}

class Residual : public Layer {
 public:
  explicit Residual(Sequential branch, Sequential shortcut = {})
      : branch_(add_module("branch", std::move(branch))),
        shortcut_(add_module("shortcut", std::move(shortcut))) {}
  Tensor forward(const Tensor& x) const override { return branch_(x) + shortcut_(x); }

 private:
  Sequential &branch_, &shortcut_;
};

/// A function of the input and of some parameters.
class Formula : public Layer {
 public:
  using Parameters = std::vector<Tensor>;
  using Function = std::function<Tensor(const Tensor&, const Parameters&)>;

  Formula(const Parameters& initial, Function function) : function_(std::move(function)) {
    for (const Tensor& values : initial)
      parameters_.push_back(add_parameter(std::to_string(parameters_.size()), values));
  }
  Tensor forward(const Tensor& x) const override { return function_(x, parameters_); }

 private:
  Function function_;
  Parameters parameters_;
};

class Parts {
 public:
  explicit Parts(bool is_composed = false) : is_composed_(is_composed) {}

  Linear linear(std::int64_t in, std::int64_t out) { return {in, out, rng_}; }

  Conv2d convolution(std::int64_t in, std::int64_t out, std::int64_t kernel,
                     std::int64_t stride = 1, std::int64_t groups = 1) {
    return {
        in,        out, kernel, rng_, {.stride = stride, .padding = kernel / 2, .groups = groups},
        Bias::none};
  }

  /// ResNet's basic blocks. One that widens the channels also halves the picture.
  Sequential residual_blocks(std::int64_t in, std::initializer_list<std::int64_t> widths) {
    Sequential blocks;
    for (const std::int64_t out : widths) {
      blocks.add(
          Residual(chain(convolution(in, out, 3, out / in), batch_norm(out, true),
                         convolution(out, out, 3), batch_norm(out)),
                   in == out ? Sequential() : chain(convolution(in, out, 1, 2), batch_norm(out))));
      blocks.add(Lambda(relu));
      in = out;
    }
    return blocks;
  }

  Sequential depthwise(std::int64_t channels) {
    if (!is_composed_) return chain(convolution(channels, channels, 3, 1, channels));
    return chain(Formula({zeros({9, channels})}, [](const Tensor& x, const Parameters& p) {
      const Tensor padded = pad(x, {1, 2}, 1, 1);
      Tensor y;
      for (int i = 0; i < 3; ++i) {
        const Tensor lines = slice(padded, 1, i, i + x.shape()[1]);
        for (int j = 0; j < 3; ++j) {
          const Tensor term = slice(lines, 2, j, j + x.shape()[2]) * chunk(p[0], 3 * i + j, 9, 0);
          y = y.defined() ? y + term : term;
        }
      }
      return y;
    }));
  }

  Sequential batch_norm(std::int64_t channels, bool is_rectified = false) const {
    if (!is_composed_)
      return chain(
          BatchNorm(channels, {.activation = is_rectified ? Activation::relu() : Activation()}));
    return norm(channels, [=](const Tensor& x, const Parameters& p) {
      const Tensor y = standardized(x, {0, 1, 2}) * p[0] + p[1];
      return is_rectified ? relu(y) : y;
    });
  }

  Sequential layer_norm(std::int64_t width) const {
    if (!is_composed_) return chain(LayerNorm(width));
    return norm(width, [](const Tensor& x, const Parameters& p) {
      return standardized(x, -1) * p[0] + p[1];
    });
  }

  Sequential group_norm_and_silu(std::int64_t channels) const {
    constexpr int groups = 8;
    if (!is_composed_) return chain(GroupNorm(groups, channels), Lambda(silu));
    return norm(channels, [=](const Tensor& x, const Parameters& p) {
      const Tensor grouped = reshape(x, {x.shape()[0], -1, groups, channels / groups});
      const Tensor y = reshape(standardized(grouped, {1, 3}), x.shape()) * p[0] + p[1];
      return y * sigmoid(y);
    });
  }

  Lambda gelu() const {
    if (!is_composed_) return Lambda(gelu_tanh);
    return Lambda([](const Tensor& x) {
      return 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * pow(x, 3))));
    });
  }

  Sequential causal_attention(std::int64_t width, std::int64_t heads) {
    if (!is_composed_) return chain(MultiHeadAttention(width, heads, rng_, Attends::earlier));
    const auto attend = [=](const Tensor& projected) {
      const std::int64_t batch = projected.shape()[0], length = projected.shape()[1];
      const auto part = [&](int number) {
        return transpose(reshape(chunk(projected, number, 3), {batch, length, heads, -1}), 1, 2);
      };
      const Tensor hidden =
          where(arange(length) <= reshape(arange(length), {length, 1}), zeros({}), -1e9);
      const Tensor scores = matmul(part(0), transpose(part(1))) / std::sqrt(width / heads) + hidden;
      return reshape(transpose(matmul(softmax(scores), part(2)), 1, 2), {batch, length, width});
    };
    return chain(linear(width, 3 * width), Lambda(attend), linear(width, width));
  }

  Sequential lstm(std::int64_t width) {
    if (!is_composed_) return chain(Lstm(width, width, rng_));
    const Shape weight{width, 4 * width}, bias{4 * width};
    return chain(Formula({zeros(weight), zeros(weight), zeros(bias), zeros(bias)},
                         [=](const Tensor& x, const Parameters& p) {
                           Tensor hidden = zeros({x.shape()[0], width}), cell = hidden;
                           std::vector<Tensor> outputs;
                           for (const Tensor& input : unbind(x, 1)) {
                             const auto [admit, forget, candidate, output] =
                                 split<4>(polyad::linear(input, p[0], p[2]) +
                                          polyad::linear(hidden, p[1], p[3]));
                             cell = sigmoid(forget) * cell + sigmoid(admit) * tanh(candidate);
                             hidden = sigmoid(output) * tanh(cell);
                             outputs.push_back(hidden);
                           }
                           return stack(outputs, 1);
                         }));
  }

 private:
  using Parameters = Formula::Parameters;

  static Tensor standardized(const Tensor& x, const Axes& axes) {
    const Tensor centred = x - mean(x, axes, true);
    return centred / sqrt(mean(square(centred), axes, true) + 1e-5);
  }

  static Sequential norm(std::int64_t channels, Formula::Function function) {
    return chain(Formula({ones({channels}), zeros({channels})}, std::move(function)));
  }

  bool is_composed_;
  Rng rng_;
};

}  // namespace polyad::bench
