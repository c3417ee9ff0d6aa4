// One seed, split into independent streams, so that no part of an experiment depends on what
// another part drew.
#pragma once

#include <cstdint>

#include "polyad/random.hpp"

namespace polyad {

/// Training may be given the same seed, so these numbers differ from those in src/vae/streams.hpp.
enum class ExperimentStream : std::uint64_t { tint = 5, morph, shapes, judges, selection, map };

/// `index` tells apart the pictures of one stream.
inline Rng experiment_rng(std::uint64_t seed, ExperimentStream stream, std::int64_t index = 0) {
  return Rng(seed, (static_cast<std::uint64_t>(stream) << 48) + static_cast<std::uint64_t>(index));
}

}  // namespace polyad
