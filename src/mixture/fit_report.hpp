// What a fit tells its caller: the mixture in the data's own units, its scores, and notes on what a
// user should know.
#pragma once

#include <vector>

#include "mixture/rows/survey.hpp"
#include "mixture/search/selection.hpp"

namespace polyad::mixture {

/// What a fit has settled before its search begins. It owns nothing.
struct FitSetup {
  const FitOptions& options;
  const Source& source;
  const Survey& survey;
  const Choices& choices;
  const Rows& sample;
  const Limits& limits;

  /// False if the sample is the whole table.
  bool is_sampled() const { return sample.count() < survey.rows; }
  /// What must be added to the table's log-likelihood in standard units to get it in its own.
  double log_jacobian() const;
};

/// The last run of EM, on all rows.
struct FinalRun {
  Solution solution;
  Index wanted_components = 0;  ///< The solution has fewer if some lost all their rows.
  bool reseeded = false;        ///< Whether a lost component was replaced by splitting another.
};

/// The candidates are those of the search, in standard units.
MixtureFit report_fit(const FitSetup& setup, const FinalRun& run,
                      std::vector<MixtureCandidate> candidates);

}  // namespace polyad::mixture
