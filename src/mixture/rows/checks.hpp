// The checks of a fit's arguments that all ranks make together.
#pragma once

#include "polyad/mixture.hpp"
#include "ranks/collective.hpp"

namespace polyad::mixture {

/// Ranks that were given different options or columns could return a fit that answers none of them.
void require_same_task(const FitOptions& options, const Table& table);
/// The weights are those of this rank's rows.
void check_row_weights(const Tensor& weights, const Partition& partition);

}  // namespace polyad::mixture
