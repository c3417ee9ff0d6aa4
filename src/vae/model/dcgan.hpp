// The built-in networks: a DCGAN decoder (Radford, Metz and Chintala 2016) and its mirror image.
#pragma once

#include <cstdint>
#include <memory>

#include "polyad/nn.hpp"
#include "vae/model/frame.hpp"

namespace polyad {

struct DcganOptions {
  std::int64_t width = 16;  ///< The channels double with each halving, up to 8 times this.
  bool batch_norm = false;
};

/// pictures [batch, height, width, channels], padded by the frame -> [batch, outputs]
std::shared_ptr<Layer> dcgan_encoder(const Frame& frame, std::int64_t outputs,
                                     const DcganOptions& options, Rng& rng);
/// [batch, inputs] -> the logits of such pictures
std::shared_ptr<Layer> dcgan_decoder(const Frame& frame, std::int64_t inputs,
                                     const DcganOptions& options, Rng& rng);

}  // namespace polyad
