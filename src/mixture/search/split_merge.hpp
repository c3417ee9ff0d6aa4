// Leaving a local maximum of the likelihood by split-merge moves.
//
// EM cannot move a component across a region of low density. So it can end with two components on
// one cluster, and one component on two others. A move merges the first two and splits the third.
#pragma once

#include <functional>

#include "mixture/em.hpp"

namespace polyad::mixture {

/// Runs EM on a proposal. It may abandon one that cannot reach the log-likelihood `to_beat`.
using EmRunner = std::function<Solution(Gaussians proposal, double to_beat)>;

/// Keeps each move that raises the penalised likelihood, until `patience` in a row have failed.
/// Less than `least_gain`, in nats per row, may only mean that EM came closer to the same maximum.
Solution split_and_merge(const Problem& problem, Solution solution, int patience,
                         const EmRunner& em, Rng& rng, double least_gain = 1e-4);

}  // namespace polyad::mixture
