// Analogies for combinations that the seen ones do not determine.
//
// If every object has a single colour, no object shows what a change of colour does. But suppose
// that the orange objects share a palette whatever their shapes, and so do the green ones. Then the
// palette belongs to the colour, and one map takes any of them from green to orange.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vae/analogy/analogy.hpp"

namespace polyad {

/// For each target, the analogy from the source that such a map fits best, if there is one. `seen`
/// must describe the set.
std::vector<std::optional<Analogy>> find_recolourings(const TrainingSet& set,
                                                      const StatisticsTable& seen,
                                                      std::span<const std::int64_t> targets);

}  // namespace polyad
