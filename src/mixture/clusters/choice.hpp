// Choosing between a mixture with one component for each cluster, and a richer one.
//
// The richer one has the better density. Its clusters are better too if they are curved or skewed.
// But where clusters overlap, it may spend broad components across them, and blur them.
#pragma once

#include "mixture/clusters/grouping.hpp"
#include "mixture/search/selection.hpp"

namespace polyad::mixture {

struct Clustering {
  Solution solution;
  ClusterLabels labels;
};

/// The clusters that the rows show. The candidates must have been refined.
Clustering natural_clusters(Search& search, const Candidates& candidates, double table_rows);
/// Exactly so many. The candidates must have been refined at that count.
Clustering given_clusters(Search& search, Candidates& candidates, Index count, double table_rows);

}  // namespace polyad::mixture
