#include "mixture/search/split_merge.hpp"

#include <utility>

#include "core/watch.hpp"
#include "mixture/search/moves.hpp"

namespace polyad::mixture {

Solution split_and_merge(const Problem& problem, Solution solution, int patience,
                         const EmRunner& em, Rng& rng, double least_gain) {
  const Stage stage("split and merge");
  const Index count = solution.model.count();
  for (Index round = 0; count > 1 && round < 10 + 2 * count; ++round) {
    Proposals proposals(problem, solution.model, rng);
    const double to_beat = solution.penalized_likelihood + least_gain;
    // Try the most promising moves, each followed by EM, until one of them gains.
    Solution trial;
    for (int attempt = 0; attempt < patience && trial.penalized_likelihood <= to_beat; ++attempt) {
      Gaussians proposal = proposals.next(attempt, rng);
      if (proposal.count() == count) trial = em(std::move(proposal), to_beat);
      if (trial.model.count() < count) trial = {};  // It has lost a component.
    }
    if (trial.penalized_likelihood <= to_beat) break;
    solution = std::move(trial);
  }
  return solution;
}

}  // namespace polyad::mixture
