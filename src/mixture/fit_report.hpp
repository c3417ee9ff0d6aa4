// What a fit tells its caller: the mixture in the data's own units, its scores, and notes on what a
// user should know.
#pragma once

#include <vector>

#include "mixture/preparation/setup.hpp"

namespace polyad::mixture {

/// The last run of EM and what goes with it, in the standard units of the setup.
struct FinalRun {
  Solution solution;
  Index wanted_components = 0;         ///< The solution has fewer if some lost all their rows.
  std::vector<std::int32_t> clusters;  ///< Of the components.
  std::vector<MixtureCandidate> candidates;
  bool ran_out_of_time = false;
};

/// `whole` is the survey of the table with its wild cells.
MixtureFit report_fit(const FitSetup& setup, const Survey& whole, const FinalRun& run);

}  // namespace polyad::mixture
