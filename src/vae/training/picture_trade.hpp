// Bringing pictures from the ranks that hold them to those that want them.
#pragma once

#include <cstdint>
#include <span>

#include "polyad/images.hpp"
#include "ranks/collective.hpp"

namespace polyad {

/// `wanted` has the rows of the whole set that each rank wants, and is the same on all. Writes this
/// rank's pictures to `pixels`. Collective, and allocates from the pool only.
void trade_pictures(const ImageSet& own, const Partition& shares,
                    std::span<const std::span<const std::int64_t>> wanted,
                    std::span<std::uint8_t> pixels);

}  // namespace polyad
