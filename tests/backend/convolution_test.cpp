#include <cmath>

#include "backend/device.hpp"
#include "backend/kernels.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

struct Layer {
  std::int64_t batch;
  Size2d image;
  std::int64_t channels;
  std::int64_t features;
  Size2d kernel;
  Size2d stride;
  Size2d padding;
  std::int64_t groups = 1;
};

std::string describe(Size2d size) {
  return std::to_string(size.height) + "x" + std::to_string(size.width);
}

// Makes a device cut small convolutions into blocks.
class LowLimits {
 public:
  explicit LowLimits(const std::string& name) {
    const OnDevice on_device(name);
    device_ = chosen_device();
    swap();
  }
  ~LowLimits() { swap(); }

 private:
  void swap() {
    if (device_ != nullptr) std::swap(device_->scratch_limit, scratch_);
  }

  Device* device_;
  Index scratch_ = 32 << 10;
};

// The convolution, and the transposed one that goes back to the same image.
void check_layer(const Layer& layer, Rng& rng, const std::string& device = test_device()) {
  const LowLimits low_limits(device);
  const Tensor image =
      randn({layer.batch, layer.image.height, layer.image.width, layer.channels}, rng);
  const Tensor weight = randn(
      {layer.kernel.height, layer.kernel.width, layer.channels / layer.groups, layer.features},
      rng);
  INFO("image " << to_string(image.shape()) << ", weight " << to_string(weight.shape())
                << ", stride " << describe(layer.stride) << ", padding "
                << describe(layer.padding));
  ConvOptions options{.stride = layer.stride, .padding = layer.padding, .groups = layer.groups};
  const Tensor output = randn_like(conv2d(image, weight, {}, options), rng);
  // A rectifier's gradient jumps at 0, where rounding may pick either side, so only values go
  // through one.
  const auto check = [&](auto convolve, const Tensor& x, std::int64_t outputs) {
    const Function both = [&](const std::vector<Tensor>& in) {
      ConvOptions rectified = options;
      rectified.activation = Activation::leaky_relu(0.3);
      return convolve(in[0], in[1], in[2], options) +
             convolve(in[0], in[1], in[2], rectified).detach();
    };
    check_against_plain(both, {x, weight, randn({outputs}, rng)}, device);
  };
  check(conv2d, image, layer.features);
  options.output_padding = {
      (layer.image.height + 2 * layer.padding.height - layer.kernel.height) % layer.stride.height,
      (layer.image.width + 2 * layer.padding.width - layer.kernel.width) % layer.stride.width};
  check(conv_transpose2d, output, layer.channels);
}

std::int64_t between(Rng& rng, std::int64_t low, std::int64_t high) {
  return low + rng.below(high - low + 1);
}

}  // namespace

TEST_CASE("Fast convolutions match the plain one for any window", "[kernels]") {
  Rng rng(11);
  for (int trial = 0; trial < 40; ++trial) {
    const Size2d kernel{between(rng, 1, 5), between(rng, 1, 5)};
    check_layer({between(rng, 1, 4),
                 {kernel.height + rng.below(9), kernel.width + rng.below(9)},
                 between(rng, 1, 10),
                 between(rng, 1, 19),
                 kernel,
                 {between(rng, 1, 3), between(rng, 1, 3)},
                 {rng.below(4), rng.below(4)}},
                rng);
  }
  check_layer({5, 4, 9, 7, 4, 1, 0}, rng);   // The kernel covers the image.
  check_layer({2, 3, 5, 4, 1, 1, 0}, rng);   // It covers one pixel.
  check_layer({2, 32, 1, 2, 3, 1, 1}, rng);  // A device cuts the weight's gradient into runs.
  check_layer({0, 8, 8, 8, 4, 2, 1}, rng);
}

TEST_CASE("Winograd convolutions match the plain one at odd sizes", "[kernels]") {
  Rng rng(12);
  for (int trial = 0; trial < 10; ++trial) {
    const std::int64_t stride = 1 + trial % 2;
    const Size2d image{between(rng, 6 * stride, 9 * stride), between(rng, 6 * stride, 9 * stride)};
    check_layer({between(rng, 6, 7),
                 image,
                 between(rng, 8, 19),
                 between(rng, 8, 19),
                 stride + 2,
                 stride,
                 {between(rng, 1, 2), 1}},
                rng);
  }
}

TEST_CASE("Fast convolutions match the plain one across their block sizes", "[kernels]") {
  const Layer layers[] = {
      {25, 8, 72, 17, 4, 2, 1},        // Several slices of channels, and a long depth.
      {1, {70, 66}, 8, 8, 4, 2, 0},    // Several blocks of tiles within one sample.
      {17, 16, 8, 9, 3, 1, 1},         // Several rounds of tiles.
      {1, {184, 180}, 8, 8, 3, 1, 1},  // More rounds than partial sums.
      {9, 16, 8, 40, 3, 1, 1},         // Several panels of features.
      {7, 32, 3, 16, 4, 2, 1},         // A first layer.
      {3, {28, 30}, 1, 24, 3, 1, 1},   // A grey one.
      {2, 10, 15, 65, 3, 1, 0},        // Large enough for OpenBLAS.
      {1, {7, 8}, 35, 70, 3, 1, 1},    // Too few tiles to transform all the weights at once.
      {1, 8, 32, 64, 4, 2, 1},         // One block, whose product is shared between threads.
  };
  Rng rng(13);
  for (const Layer& layer : layers) check_layer(layer, rng, large_case_device());
}

TEST_CASE("Fast depthwise convolutions match the plain one", "[kernels]") {
  Rng rng(15);
  for (int trial = 0; trial < 16; ++trial) {
    const Size2d kernel{between(rng, 1, 5), between(rng, 1, 5)};
    const std::int64_t channels = between(rng, 2, 21);
    check_layer({between(rng, 1, 3),
                 {kernel.height + rng.below(5), kernel.width + rng.below(5)},
                 channels,
                 channels,
                 kernel,
                 {between(rng, 1, 3), between(rng, 1, 3)},
                 {rng.below(4), rng.below(4)},
                 channels},
                rng);
  }
  check_layer({2, 7, 171, 171, 3, 1, 1, 171}, rng, large_case_device());
  check_layer({1, {3, 300}, 8, 8, 3, 1, 1, 8}, rng, large_case_device());
}

TEST_CASE("The adjoint of a few large pictures is the same in bands", "[kernels]") {
  Rng rng(16);
  check_layer({2, {141, 130}, 1, 2, 4, 2, 1}, rng, "cpu");
  check_layer({1, {200, 400}, 1, 1, {1, 2}, 3, {2, 0}}, rng, "cpu");  // No window reads some lines.
}

TEST_CASE("Groups, dilation and uneven padding equal a dense kernel with zeros", "[kernels]") {
  Rng rng(17);
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t groups = between(rng, 1, 9), in = between(rng, 1, 3),
                       out = between(rng, 1, trial % 5 == 0 ? 17 : 2);
    const Size2d kernel{between(rng, 1, 3), between(rng, 1, 3)},
        dilation{between(rng, 1, 4), between(rng, 1, 3)};
    const Size2d span{(kernel.height - 1) * dilation.height + 1,
                      (kernel.width - 1) * dilation.width + 1};
    const Size2d stride{between(rng, 1, 3), between(rng, 1, 2)}, start{rng.below(3), rng.below(3)},
        end{rng.below(3), rng.below(3)};
    const Tensor weight = randn({kernel.height, kernel.width, in, groups * out}, rng, DType::f64);
    Tensor dense = zeros({span.height, span.width, groups * in, groups * out}, DType::f64);
    for (std::int64_t i = 0; i < weight.size(); ++i) {
      const std::int64_t feature = i % (groups * out), row = i / (groups * out), tap = row / in;
      const std::int64_t place =
          tap / kernel.width * dilation.height * span.width + tap % kernel.width * dilation.width;
      dense.mutable_values<
          double>()[((place * groups + feature / out) * in + row % in) * groups * out + feature] =
          weight.values<double>()[i];
    }
    Tensor x = randn({2, span.height + rng.below(6), span.width + rng.below(6), groups * in}, rng,
                     DType::f64)
                   .set_requires_grad();
    ConvOptions options{.stride = stride,
                        .padding = start,
                        .dilation = dilation,
                        .groups = groups,
                        .end_padding = end};
    INFO("trial " << trial);
    const Tensor expected =
        conv2d(pad(pad(x, 1, start.height, end.height), 2, start.width, end.width), dense, {},
               {.stride = stride});
    CHECK(relative_error(conv2d(x, weight, {}, options), expected) < 1e-12);

    const Tensor y = randn_like(expected, rng);
    expected.backward(y);
    options.output_padding = {
        (x.shape()[1] + start.height + end.height - span.height) % stride.height,
        (x.shape()[2] + start.width + end.width - span.width) % stride.width};
    CHECK(relative_error(conv_transpose2d(y, weight, {}, options), x.grad()) < 1e-12);
  }
}

TEST_CASE("A NaN stays within its group of channels", "[kernels]") {
  const std::int64_t width = GENERATE(1, 2, 5);
  for (const auto convolve : {conv2d, conv_transpose2d}) {
    Tensor x = ones({1, 3, 3, 4 * width}).set_requires_grad();
    x.mutable_values<float>()[0] = NAN;
    const Tensor y = convolve(x, ones({1, 1, width, 4 * width}), {}, {.groups = 4});
    sum(square(y)).backward();
    CHECK(std::isnan(y.at({0, 0, 0, 0})));
    CHECK(mean(slice(y, 3, width)).item() == Approx(width));
    CHECK(mean(slice(x.grad(), 3, width)).item() == Approx(2 * width * width));
  }
}

TEST_CASE("Fast pooling matches the plain one", "[kernels]") {
  Rng rng(14);
  for (int trial = 0; trial < 20; ++trial) {
    const Size2d window{between(rng, 1, 4), between(rng, 1, 4)};
    const Size2d stride{rng.below(4), rng.below(4)};
    const Size2d padding{rng.below(window.height), rng.below(window.width)};
    // Rectified values have many ties.
    const Tensor x = relu(randn(
        {between(rng, 1, 4), between(rng, 4, 9), between(rng, 4, 9), between(rng, 1, 35)}, rng));
    INFO(to_string(x.shape()) << ", window " << describe(window));
    check_against_plain([&](const auto& in) { return max_pool2d(in[0], window, stride, padding); },
                        {x});
    check_against_plain([&](const auto& in) { return avg_pool2d(in[0], window, stride, padding); },
                        {x});
  }
}
