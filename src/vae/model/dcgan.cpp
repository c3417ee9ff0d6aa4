#include "vae/model/dcgan.hpp"

#include <algorithm>

namespace polyad {
namespace {

constexpr std::int64_t kernel = 4;

// One picture's activations, (height, width, channels), after `level` halvings.
Shape activations(const Frame& frame, const DcganOptions& options, int level) {
  const Shape& padded = frame.padded();
  if (level == 0) return padded;
  return {padded[0] >> level, padded[1] >> level, options.width << std::min(level - 1, 3)};
}

// What follows a layer's product: a bias and the rectifier, or else batch norm and the rectifier.
// Batch norm would cancel a bias. The rectifier runs inside the op before it, which saves a pass.
struct LayerEnding {
  bool batch_norm;

  Activation activation() const { return batch_norm ? Activation{} : Activation::leaky_relu(); }
  Bias bias() const { return batch_norm ? Bias::none : Bias::learned; }
  ConvOptions convolution() const {
    return {.stride = 2, .padding = 1, .activation = activation()};
  }
  void add_batch_norm(Sequential& network, std::int64_t channels) const {
    if (batch_norm) network.add(BatchNorm(channels, {.activation = Activation::leaky_relu()}));
  }
};

}  // namespace

std::shared_ptr<Layer> dcgan_encoder(const Frame& frame, std::int64_t outputs,
                                     const DcganOptions& options, Rng& rng) {
  auto network = std::make_shared<Sequential>();
  for (int level = 1; level <= frame.depth(); ++level) {
    const std::int64_t in = activations(frame, options, level - 1)[2];
    const std::int64_t out = activations(frame, options, level)[2];
    const LayerEnding ending{options.batch_norm && level > 1};
    network->add(Conv2d(in, out, kernel, rng, ending.convolution(), ending.bias()));
    ending.add_batch_norm(*network, out);
  }
  network->add(Reshape({-1}));
  network->add(Linear(activations(frame, options, frame.depth()).size(), outputs, rng));
  return network;
}

std::shared_ptr<Layer> dcgan_decoder(const Frame& frame, std::int64_t inputs,
                                     const DcganOptions& options, Rng& rng) {
  auto network = std::make_shared<Sequential>();
  const LayerEnding ending{options.batch_norm};
  const Shape innermost = activations(frame, options, frame.depth());
  network->add(Linear(inputs, innermost.size(), rng, ending.activation(), ending.bias()));
  network->add(Reshape(innermost));
  for (int level = frame.depth(); level >= 1; --level) {
    const std::int64_t in = activations(frame, options, level)[2];
    const std::int64_t out = activations(frame, options, level - 1)[2];
    ending.add_batch_norm(*network, in);
    if (level > 1) {
      network->add(ConvTranspose2d(in, out, kernel, rng, ending.convolution(), ending.bias()));
    } else {
      network->add(ConvTranspose2d(in, out, kernel, rng, {.stride = 2, .padding = 1}));
    }
  }
  return network;
}

}  // namespace polyad
