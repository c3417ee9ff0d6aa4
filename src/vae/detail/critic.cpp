#include "vae/detail/critic.hpp"

#include <algorithm>
#include <cmath>

#include "polyad/require.hpp"
#include "vae/model/frame.hpp"

namespace polyad {
namespace {

// After two convolutions, each place has seen 10 by 10 pixels. A large picture also has patches at
// the next levels, up to a third of its side, or nothing would notice a tinge across a cheek.
constexpr int first_patch_level = 1, levels_above_patches = 2;

}  // namespace

Critic::Critic(const Shape& picture, std::int64_t width, Rng& rng) {
  Shape maps = picture;
  const int depth = Frame::for_dcgan(picture).depth();
  const int last_patch_level = std::max(first_patch_level, depth - 1 - levels_above_patches);
  for (int level = 0; level < depth; ++level) {
    const std::int64_t channels = width << std::min(level, 2);
    convolutions_.push_back(add_weights(std::to_string(level), {4, 4, maps[2], channels}, rng));
    // A side of one pixel needs more padding, and stays at one.
    paddings_.emplace_back(maps[0] > 1 ? 1 : 2, maps[1] > 1 ? 1 : 2);
    maps = {std::max<std::int64_t>(1, maps[0] / 2), std::max<std::int64_t>(1, maps[1] / 2),
            channels};
    if (level >= first_patch_level && level <= last_patch_level) {
      patch_heads_.push_back(add_weights(join_text("patch_", level), {channels, 1}, rng));
    }
  }
  picture_head_ = add_weights("picture", {maps.size(), 1}, rng);
}

// This scale roughly keeps the features' size from layer to layer.
Critic::Weights Critic::add_weights(const std::string& name, const Shape& shape, Rng& rng) {
  const std::int64_t outputs = shape[shape.rank() - 1], inputs = shape.size() / outputs;
  const double deviation = 1 / std::sqrt(static_cast<double>(inputs));
  return {add_parameter(name + "_weight", deviation * randn(shape, rng)),
          add_parameter(name + "_bias", zeros({outputs}))};
}

Critic::Opinion Critic::operator()(const Tensor& pictures, bool learning) const {
  const auto use = [&](const Tensor& weights) { return learning ? weights : weights.detach(); };
  const std::int64_t batch = pictures.shape()[0];
  Opinion opinion;
  Tensor maps = 4 * pictures - 2;
  for (std::size_t level = 0; level < convolutions_.size(); ++level) {
    const auto& [weight, bias] = convolutions_[level];
    maps =
        conv2d(maps, use(weight), use(bias),
               {.stride = 2, .padding = paddings_[level], .activation = Activation::leaky_relu()});
    opinion.features.push_back(reshape(maps, {batch, -1}));
    if (level >= first_patch_level && opinion.patches.size() < patch_heads_.size()) {
      const Weights& head = patch_heads_[opinion.patches.size()];
      opinion.patches.push_back(
          reshape(linear(maps, use(head.weight), use(head.bias)), {batch, -1}));
    }
  }
  opinion.whole =
      linear(opinion.features.back(), use(picture_head_.weight), use(picture_head_.bias));
  return opinion;
}

}  // namespace polyad
