// Leaving a local maximum by merging and splitting components.
#pragma once

#include "mixture/search/splits.hpp"

namespace polyad::mixture {

/// Runs EM on a proposal, and may give up on one that cannot reach the rival's log-likelihood.
using Judge = std::function<Solution(Gaussians proposal, double rival)>;

/// Keeps each move that raises the merit, until `patience` in a row have failed.
Solution split_and_merge(const Problem& problem, Solution solution, int patience,
                         const Judge& judge, Rng& rng);

/// Splits the components that gain most, or merges the pairs that lose least, until there are
/// `count`. There are fewer if no component can be split.
Gaussians resized(const Problem& problem, Gaussians model, Index count, Rng& rng);

}  // namespace polyad::mixture
