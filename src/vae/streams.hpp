// One seed, split into independent streams, so that no stage depends on what another one drew.
#pragma once

#include <cstdint>

#include "polyad/random.hpp"

namespace polyad {

enum class Stream : std::uint64_t {
  weights = 1,
  shuffle,
  step,
  sample,
  // The numbers from 5 to 10 are taken by tools/experiments.
  analogy = 11,
};

/// `index` tells apart the epochs, steps or pictures of one stream.
inline Rng random_stream(std::uint64_t seed, Stream stream, std::int64_t index = 0) {
  return Rng(seed, (static_cast<std::uint64_t>(stream) << 48) + static_cast<std::uint64_t>(index));
}

/// Noise for a stretch of a batch, in which each picture gets the numbers that it would get in the
/// whole batch.
struct BatchNoise {
  Rng& rng;
  std::int64_t first = 0;  ///< The stretch's first picture.
  std::int64_t batch = 0;

  /// A generator for one tensor of the shape [stretch, width].
  Rng next(std::int64_t width) const {
    Rng own = rng;
    own.seek(rng.position() + first * width);
    rng.seek(rng.position() + batch * width);
    return own;
  }
};

}  // namespace polyad
