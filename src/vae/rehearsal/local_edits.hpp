// Which missing combinations may be a small edit away from a seen one. See detail/retouching.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/rehearsal/rehearsal.hpp"

namespace polyad {

/// A change of one attribute. Each combination in the lists is its result, and is seen with the
/// value `from` instead.
struct LocalEdit {
  std::size_t mode = 0;
  std::int64_t from = 0;
  std::vector<std::int64_t> examples;  ///< Seen combinations.
  std::vector<std::int64_t> targets;   ///< Missing ones.
};

/// Gives each target the edit that changes its examples least, unless that is still more than the
/// decoder's errors in the rehearsal. The model must have its LatentFit.
std::vector<LocalEdit> plan_local_edits(const detail::VaeState& state, const StatisticsTable& seen,
                                        std::span<const std::int64_t> targets);

}  // namespace polyad
