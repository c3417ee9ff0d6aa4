#include "vae/detail/retoucher.hpp"

#include <algorithm>

#include "core/pool.hpp"
#include "polyad/require.hpp"
#include "vae/detail/distortion.hpp"

namespace polyad {

// It halves the sides two times less than the encoder. If it saw the whole picture, it would learn
// where the edit lies in the examples, and not what it lies on.
Retoucher::Retoucher(const Shape& picture, std::int64_t edit_count, Rng& rng) {
  std::int64_t outer = picture[2];
  for (int level = 0; level < std::max(1, Frame::for_dcgan(picture).depth() - 2); ++level) {
    const std::int64_t inner = 32 << std::min(level, 2);
    const ConvOptions halving{.stride = 2, .padding = 1};
    ConvOptions doubling = halving;
    if (level > 0) doubling.activation = Activation::leaky_relu();
    const auto down = std::make_shared<Conv2d>(outer, inner, 4, rng, halving);
    const auto up = std::make_shared<ConvTranspose2d>(inner, outer, 4, rng, doubling);
    levels_.push_back({add_module(join_text("down_", level), down),
                       add_module(join_text("up_", level), up),
                       add_parameter(join_text("bias_", level), zeros({edit_count, inner}))});
    outer = inner;
  }
  const ConvOptions keeping{.padding = 1, .activation = Activation::leaky_relu()};
  middle_ = add_module("middle", std::make_shared<Conv2d>(outer, outer, 3, rng, keeping));
}

Tensor Retoucher::operator()(const Tensor& pictures, const Tensor& edits) const {
  PoolVector<Tensor> skips;
  Tensor maps = padded_for_dcgan(4 * pictures - 1);
  for (const Level& level : levels_) {
    const Tensor bias = reshape(gather(level.bias, edits), {edits.size(), 1, 1, -1});
    maps = skips.emplace_back(leaky_relu((*level.down)(maps) + bias));
  }
  maps = (*middle_)(maps);
  for (std::size_t level = levels_.size(); level-- > 0;) {
    maps = (*levels_[level].up)(maps + skips[level]);
  }
  return slice(slice(maps, 1, 0, pictures.shape()[1]), 2, 0, pictures.shape()[2]) / 4;
}

}  // namespace polyad
