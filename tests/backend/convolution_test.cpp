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
};

std::string describe(Size2d size) {
  return std::to_string(size.height) + "x" + std::to_string(size.width);
}

// Makes a device cut small convolutions into blocks, and use Winograd's method for them.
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
    if (device_ == nullptr) return;
    std::swap(device_->scratch_limit, scratch_);
    std::swap(device_->least_winograd_products, products_);
  }

  Device* device_;
  Index scratch_ = 32 << 10, products_ = 0;
};

// The convolution, and the transposed one that goes back to the same image.
void check_layer(const Layer& layer, Rng& rng, const std::string& device = test_device()) {
  const LowLimits low_limits(device);
  const Tensor image =
      randn({layer.batch, layer.image.height, layer.image.width, layer.channels}, rng);
  const Tensor weight =
      randn({layer.kernel.height, layer.kernel.width, layer.channels, layer.features}, rng);
  INFO("image " << to_string(image.shape()) << ", weight " << to_string(weight.shape())
                << ", stride " << describe(layer.stride) << ", padding "
                << describe(layer.padding));
  ConvOptions options{.stride = layer.stride, .padding = layer.padding};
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
      {1, 8, 32, 64, 4, 2, 1},         // One block, whose product is shared between threads.
  };
  Rng rng(13);
  for (const Layer& layer : layers) check_layer(layer, rng, large_case_device());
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
