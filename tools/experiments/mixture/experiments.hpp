// The experiments of Kolda's talk "Tensor Moments of Gaussian Mixture Models" (2022). The talk does
// not give its generator, so the problems are in its style. Settings come from data/recipes.
#pragma once

#include "plot/chart.hpp"
#include "polyad/json.hpp"
#include "polyad/progress.hpp"

namespace polyad::mixture {

struct Findings {
  std::vector<std::string> heading;
  std::vector<std::vector<Json>> rows;  ///< Text or numbers.
  std::vector<Chart> charts;            ///< To be shown two to a row.
  std::string legend;                   ///< What the columns mean.
};

/// Compares EM with moments of order 3 and 4, from several starts on each problem.
Findings compare_methods(const Json& settings, std::uint64_t seed,
                         const ProgressCallback& progress);
/// Measures how far the means-only moment strays as the noise grows.
Findings measure_bias(const Json& settings, std::uint64_t seed, const ProgressCallback& progress);
/// Shows that one moment does not determine the weights, unless the rows are augmented.
Findings show_scale_ambiguity(const Json& settings, std::uint64_t seed,
                              const ProgressCallback& progress);

}  // namespace polyad::mixture
