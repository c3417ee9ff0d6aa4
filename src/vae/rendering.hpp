// Making pictures a batch at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/pool.hpp"
#include "polyad/require.hpp"
#include "vae/model/autoencoder.hpp"

namespace polyad {

/// Fills `pixels` [count, height, width, channels]. `inputs_for(rows)` gets the numbers of one
/// batch of the pictures, and returns the decoder's input for them. This allocates only from the
/// pool.
template <class Inputs>
void render(const Autoencoder& network, std::span<std::uint8_t> pixels, const Inputs& inputs_for) {
  const NoGrad no_grad;
  const Frame& frame = network.frame();
  const std::int64_t size = frame.picture().size();
  const std::int64_t count = std::ssize(pixels) / size;
  require(count * size == std::ssize(pixels), pixels.size(),
          " bytes are not whole pictures of shape ", frame.picture());
  for (std::int64_t first = 0; first < count; first += frame.batch_size()) {
    PoolVector<std::int64_t> rows(std::min(frame.batch_size(), count - first));
    std::iota(rows.begin(), rows.end(), first);
    frame.store(sigmoid(network.decode(inputs_for(rows))), pixels.subspan(first * size));
  }
}

/// Makes room for `count` pictures, and lets `fill(pixels)` draw them.
template <class Fill>
ImageSet new_pictures(std::int64_t count, const Shape& picture, const Fill& fill) {
  require(count >= 0, "the count of pictures must not be negative, but is ", count);
  const Shape shape = batch_of(count, picture);
  std::vector<std::uint8_t> pixels(shape.size());
  fill(std::span(pixels));
  return {shape, std::move(pixels)};
}

}  // namespace polyad
