// Five common networks, made of the library's layers, and again composed of elementary ops. Each
// trains for seven steps on one batch, and its losses must be those that PyTorch 2.13 gave from the
// same weights and data.
//
//   networks [NAME...]      such as unet, or composed-unet
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>

#include "bench/layers.hpp"

using namespace polyad;
using namespace polyad::bench;

namespace {

using Step = std::function<double()>;

// Weights and data that any framework can make too: a hash of the tensor's number and the position.
class Noise {
 public:
  Tensor values(const Shape& shape, double bound = 1) {
    Tensor result = empty(shape);
    std::uint32_t position = ++count_ * 40503U * 65537U;
    for (float& value : result.mutable_values<float>()) {
      std::uint32_t bits = (position ^ (position >> 16)) * 0x7FEB352DU;
      bits = (bits ^ (bits >> 15)) * 0x846CA68BU;
      value = static_cast<float>(((bits ^ (bits >> 16)) / 0x1p31 - 1) * bound);
      position += 2654435761U;
    }
    return result;
  }

  Tensor labels(const Shape& shape, int classes) {
    const Tensor shifted = values(shape) + 1;
    return cast(shifted * (0.4999 * classes), DType::i32);
  }

  // Weights are drawn in the order in which they were added, and biases start at 0.
  void initialise(const Module& module) {
    for (Tensor& parameter : module.parameters()) {
      if (parameter.rank() == 1) continue;
      const std::int64_t fan_in = parameter.size() / parameter.shape()[-1];
      parameter.assign(values(parameter.shape(), 1 / std::sqrt(fan_in)));
    }
    for (auto& [name, parameter] : module.state()) {
      if (name.find("bias") != name.npos) parameter.assign(zeros(parameter.shape()));
    }
  }

 private:
  std::uint32_t count_ = 0;
};

Step training(std::shared_ptr<Optimizer> optimizer, std::function<Tensor()> loss_of_batch) {
  return [optimizer = std::move(optimizer), loss_of_batch = std::move(loss_of_batch)] {
    const Tensor loss = loss_of_batch();
    loss.backward();
    optimizer->step();
    return loss.item();
  };
}

Step classifying(Parts& parts, Sequential features, std::int64_t width, std::int64_t batch) {
  Noise noise;
  const Tensor x = noise.values({batch, 32, 32, 3}), y = noise.labels({batch}, 10);
  const auto net = std::make_shared<Sequential>(
      chain(std::move(features), GlobalAvgPool2d(), parts.linear(width, 10)));
  noise.initialise(*net);
  return training(
      std::make_shared<Sgd>(net->parameters(), SgdOptions{.learning_rate = 0.01, .momentum = 0.9}),
      [=] { return cross_entropy((*net)(x), y); });
}

Step resnet20(Parts& parts) {
  Sequential net = chain(parts.convolution(3, 16, 3), parts.batch_norm(16, true));
  net.add(parts.residual_blocks(16, {16, 16, 16, 32, 32, 32, 64, 64, 64}));
  return classifying(parts, std::move(net), 64, 32);
}

Step mobilenet(Parts& parts) {
  const auto norm_and_relu6 = [&](std::int64_t channels) {
    return chain(parts.batch_norm(channels),
                 Lambda([](const Tensor& x) { return clamp(x, 0, 6); }));
  };
  Sequential net = chain(parts.convolution(3, 32, 3, 2), norm_and_relu6(32));
  for (int block = 0; block < 3; ++block) {
    net.add(
        Residual(chain(parts.convolution(32, 192, 1), norm_and_relu6(192), parts.depthwise(192),
                       norm_and_relu6(192), parts.convolution(192, 32, 1), parts.batch_norm(32))));
  }
  return classifying(parts, std::move(net), 32, 16);
}

class UNet : public Layer {
 public:
  explicit UNet(Parts parts) : parts_(parts) {}
  Tensor forward(const Tensor& x) const override {
    const Tensor fine = down1_(x), coarse = down2_(max_pool2d(fine, 2));
    const Tensor bottom = middle_(max_pool2d(coarse, 2));
    const Tensor risen = up2_(concatenate({upsample(bottom, 2), coarse}, -1));
    return head_(up1_(concatenate({upsample(risen, 2), fine}, -1)));
  }

 private:
  Sequential& block(const std::string& name, std::int64_t in, std::int64_t out) {
    return add_module(name,
                      chain(parts_.convolution(in, out, 3), parts_.group_norm_and_silu(out),
                            parts_.convolution(out, out, 3), parts_.group_norm_and_silu(out)));
  }

  Parts parts_;
  Sequential &down1_ = block("down1", 3, 16), &down2_ = block("down2", 16, 32),
             &middle_ = block("middle", 32, 64), &up2_ = block("up2", 96, 32),
             &up1_ = block("up1", 48, 16);
  Conv2d& head_ = add_module("head", parts_.convolution(16, 3, 1));
};

Step unet(Parts& parts) {
  Noise noise;
  const Tensor x = noise.values({8, 64, 64, 3}), y = noise.values({8, 64, 64, 3});
  const auto net = std::make_shared<UNet>(parts);
  noise.initialise(*net);
  return training(std::make_shared<Adam>(net->parameters()),
                  [=] { return squared_error((*net)(x), y, Reduction::mean); });
}

Step gpt(Parts& parts) {
  constexpr int batch = 8, length = 128, width = 128, words = 256;
  Noise noise;
  const Tensor x = noise.labels({batch, length}, words), y = noise.labels({batch, length}, words);
  const Tensor tokens = noise.values({words, width}, 0.05).set_requires_grad();
  const Tensor places = noise.values({length, width}, 0.05).set_requires_grad();
  const auto net = std::make_shared<Sequential>();
  for (int block = 0; block < 4; ++block) {
    net->add(Residual(chain(parts.layer_norm(width), parts.causal_attention(width, 4))));
    net->add(Residual(chain(parts.layer_norm(width), parts.linear(width, 4 * width), parts.gelu(),
                            parts.linear(4 * width, width))));
  }
  net->add(parts.layer_norm(width)).add(parts.linear(width, words));
  noise.initialise(*net);
  std::vector<Tensor> parameters = net->parameters();
  parameters.insert(parameters.end(), {tokens, places});
  const auto adam = std::make_shared<Adam>(parameters, AdamOptions{.weight_decay = 0.1});
  return [=, step = 0]() mutable {
    const Tensor loss = cross_entropy((*net)(gather(tokens, x) + places), y);
    loss.backward();
    clip_grad_norm(parameters, 0.25);
    adam->set_learning_rate(RateSchedule{.rate = 1e-3, .steps = 100}(step++));
    adam->step();
    return loss.item();
  };
}

template <int Length>
Step recurrent(Parts& parts) {
  constexpr int batch = 32, width = 128, words = 64;
  Noise noise;
  const Tensor x = transpose(noise.labels({Length, batch}, words)),
               y = transpose(noise.labels({Length, batch}, words));
  const Tensor tokens = noise.values({words, width}).set_requires_grad();
  const auto net =
      std::make_shared<Sequential>(chain(parts.lstm(width), parts.linear(width, words)));
  noise.initialise(*net);
  const auto adam = std::make_shared<Adam>(net->parameters());
  adam->add_parameters({tokens});
  return training(adam, [=] { return cross_entropy((*net)(gather(tokens, x)), y); });
}

struct Network {
  const char* name;
  Step (*make)(Parts&);
  std::array<double, 3> losses;  // At steps 0, 3 and 6.
};

constexpr std::array networks{
    Network{"resnet20", resnet20, {2.287677, 1.765451, 1.279995}},
    Network{"mobilenet", mobilenet, {2.236457, 2.141166, 1.950341}},
    Network{"unet", unet, {0.4180253, 0.3548417, 0.3385139}},
    Network{"gpt", gpt, {5.704, 5.119453, 4.654649}},
    Network{"lstm100", recurrent<100>, {4.160588, 4.14639, 4.132154}},
    Network{"lstm400", recurrent<400>, {4.160283, 4.15334, 4.146548}},
};

// Rounding differs, and training makes such differences grow.
bool matches(const Network& network, const std::string& name) {
  constexpr double first_tolerance = 2e-6, later_tolerance = 2e-3;
  Parts parts(name != network.name);
  const Step step = network.make(parts);
  std::array<double, 7> times{};
  bool is_right = true;
  std::printf("%-19s", name.c_str());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto began = std::chrono::steady_clock::now();
    const double loss = step();
    times.at(i) =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
    if (i % 3 != 0) continue;
    const double expected = network.losses.at(i / 3);
    is_right =
        is_right && std::abs(loss / expected - 1) <= (i == 0 ? first_tolerance : later_tolerance);
    std::printf("  %.6f (%.6f)", loss, expected);
  }
  std::ranges::sort(times);
  std::printf("  %6.1f ms%s\n", times[3], is_right ? "" : "  DIFFERS");
  return is_right;
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string_view> names(arguments + 1, arguments + count);
  std::puts("The losses at steps 0, 3 and 6, with PyTorch's in brackets, and the median step:");
  int tried = 0, wrong = 0;
  for (const std::string prefix : {"", "composed-"}) {
    for (const Network& network : networks) {
      const std::string name = prefix + network.name;
      if (!names.empty() && std::ranges::find(names, name) == names.end()) continue;
      ++tried;
      wrong += matches(network, name) ? 0 : 1;
    }
  }
  return tried > 0 && wrong == 0 ? 0 : 1;
}
