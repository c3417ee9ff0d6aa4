// The critic: a network that learns to tell drawn pictures from real ones, as in a GAN.
#pragma once

#include <cstdint>
#include <vector>

#include "core/pool.hpp"
#include "polyad/nn.hpp"

namespace polyad {

class Critic : public Module {
 public:
  /// `picture` is (height, width, channels).
  Critic(const Shape& picture, std::int64_t width, Rng& rng);

  /// The scores are logits, which are higher for what looks real.
  struct Opinion {
    PoolVector<Tensor> features;  ///< After each convolution: [batch, numbers].
    PoolVector<Tensor> patches;   ///< For each size: [batch, patches]. None sees the whole.
    Tensor whole;                 ///< [batch, 1]
  };
  /// Takes pictures [batch, height, width, channels] in [0, 1]. Unless `learning`, the critic's own
  /// weights get no gradient.
  Opinion operator()(const Tensor& pictures, bool learning) const;

 private:
  struct Weights {
    Tensor weight, bias;
  };
  Weights add_weights(const std::string& name, const Shape& shape, Rng& rng);

  std::vector<Weights> convolutions_;
  std::vector<Size2d> paddings_;
  std::vector<Weights> patch_heads_;
  Weights picture_head_;
};

}  // namespace polyad
