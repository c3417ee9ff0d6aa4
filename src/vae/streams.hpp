// One seed, split into independent streams, so that no stage depends on what another one drew.
#pragma once

#include <cstdint>

#include "polyad/random.hpp"

namespace polyad {

/// A seed's results depend on these numbers, so they must not change.
enum class Stream : std::uint64_t {
  weights = 1,
  shuffle,
  step,
  sample,
  // The numbers from 5 to 10 are taken by tools/experiments.
  rehearsal = 11,
  sharpening,
  critic,
  labels,
  reader,
  retouching,
};

/// `index` tells apart the epochs, steps or pictures of one stream.
inline Rng random_stream(std::uint64_t seed, Stream stream, std::int64_t index = 0) {
  return Rng(seed, (static_cast<std::uint64_t>(stream) << 48) + static_cast<std::uint64_t>(index));
}

}  // namespace polyad
