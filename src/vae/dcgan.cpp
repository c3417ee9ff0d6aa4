#include "vae/dcgan.hpp"

#include <algorithm>

namespace polyad {
namespace {

constexpr std::int64_t kernel = 4;

// The shape of one picture's activations after `level` halvings.
Shape activations(const Frame& frame, const DcganOptions& options, int level) {
  const Shape& padded = frame.padded();
  if (level == 0) return padded;
  return {padded[0] >> level, padded[1] >> level, options.width << std::min(level - 1, 3)};
}

// The rectifier runs inside the last op before it, and batch norm makes a bias pointless.
struct Finish {
  bool normalized;

  Activation activation() const { return normalized ? Activation{} : Activation::leaky_relu(); }
  Bias bias() const { return normalized ? Bias::none : Bias::learned; }
  ConvOptions convolution() const {
    return {.stride = 2, .padding = 1, .activation = activation()};
  }
  void add_to(Sequential& network, std::int64_t channels) const {
    if (normalized) network.add(BatchNorm(channels, {.activation = Activation::leaky_relu()}));
  }
};

}  // namespace

std::shared_ptr<Layer> dcgan_encoder(const Frame& frame, std::int64_t outputs,
                                     const DcganOptions& options, Rng& rng) {
  auto network = std::make_shared<Sequential>();
  for (int level = 1; level <= frame.depth(); ++level) {
    const std::int64_t in = activations(frame, options, level - 1)[2];
    const std::int64_t out = activations(frame, options, level)[2];
    const Finish finish{options.batch_norm && level > 1};
    network->add(Conv2d(in, out, kernel, rng, finish.convolution(), finish.bias()));
    finish.add_to(*network, out);
  }
  network->add(Reshape({-1}));
  network->add(Linear(activations(frame, options, frame.depth()).size(), outputs, rng));
  return network;
}

std::shared_ptr<Layer> dcgan_decoder(const Frame& frame, std::int64_t inputs,
                                     const DcganOptions& options, Rng& rng) {
  auto network = std::make_shared<Sequential>();
  const Finish finish{options.batch_norm};
  const Shape innermost = activations(frame, options, frame.depth());
  network->add(Linear(inputs, innermost.size(), rng, finish.activation(), finish.bias()));
  network->add(Reshape(innermost));
  for (int level = frame.depth(); level >= 1; --level) {
    const std::int64_t in = activations(frame, options, level)[2];
    const std::int64_t out = activations(frame, options, level - 1)[2];
    finish.add_to(*network, in);
    if (level > 1) {
      network->add(ConvTranspose2d(in, out, kernel, rng, finish.convolution(), finish.bias()));
    } else {
      network->add(ConvTranspose2d(in, out, kernel, rng, {.stride = 2, .padding = 1}));
    }
  }
  return network;
}

}  // namespace polyad
