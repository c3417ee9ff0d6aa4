// Pictures of a mixture.
#pragma once

#include <string>
#include <vector>

#include "plot/chart.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// The rows, coloured by cluster, under each component's outline at two deviations, and
/// with far rows moved to the edge. One column
/// gives a density over a histogram. Of more than two, `axes` picks one or two by position, or else
/// the mixture's principal axes are shown. Set the chart's title as you like, then draw() it.
Chart mixture_chart(const Mixture& mixture, const Tensor& rows,
                    const std::vector<std::int64_t>& axes = {});

/// The BIC against the count, with a line for each covariance type.
Chart bic_chart(const std::vector<MixtureCandidate>& candidates, const Mixture& chosen);

}  // namespace polyad::mixture
