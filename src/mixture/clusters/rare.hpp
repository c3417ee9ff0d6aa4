// Finding clusters that are too rare for the search's sample to show.
#pragma once

#include "mixture/clusters/choice.hpp"

namespace polyad::mixture {

/// Takes the few hundred of all rows that the mixture explains worst, and adds a component, as a
/// new cluster, for each tight group among them that is worth its price in the BIC.
void add_rare_clusters(const Problem& all, const RowPartition& partition, Gaussians& model,
                       ClusterLabels& labels);

}  // namespace polyad::mixture
