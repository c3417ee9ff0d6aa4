// Joining components into clusters.
//
// A cluster is a peak of the density, with all that slopes down from it. Components are joined
// across their borders, from the highest down, unless the rows show a valley there, or the way from
// one peak to the other leads through a much lower component.
#pragma once

#include <cstdint>
#include <vector>

#include "mixture/clusters/valleys.hpp"

namespace polyad::mixture {

/// [components]: the cluster of each, or MixtureFamily::background.
using ClusterLabels = std::vector<std::int32_t>;

/// With fewer rows, a peak's height is too uncertain to set it apart.
inline constexpr double least_peak_rows = 20;
/// A sliver is a cluster with less than this share of the average size.
inline constexpr double sliver_share = 0.1;

Index count_clusters(const ClusterLabels& labels);
/// Each component is its own cluster.
ClusterLabels separate_clusters(Index components);
/// Puts the clusters in order of falling weight, and the components in the order of their clusters.
void sort_by_weight(Gaussians& model, ClusterLabels& labels);

class Grouping {
 public:
  /// The model must outlive this. `table_rows` is how many rows it was fitted to.
  Grouping(const Problem& problem, const Gaussians& model, double table_rows);

  /// A valley must be this many standard errors deep to keep two components apart.
  static constexpr double usual_evidence = 2;
  ClusterLabels clusters(double evidence = usual_evidence) const;
  /// So many of those, if the others are slivers, which become background. Otherwise empty.
  ClusterLabels largest(Index count) const;
  /// The same, or else the clusters under some evidence near the usual that gives so many.
  ClusterLabels exactly(Index count) const;

  /// The share of a cluster's rows that might as well be in another, for the worst cluster.
  double ambiguity(const ClusterLabels& labels) const;
  /// The mean entropy of a row's cluster, in nats.
  double entropy(const ClusterLabels& labels) const;
  /// The highest component of each cluster, with the whole cluster's weight.
  Gaussians peaks(const ClusterLabels& labels) const;

 private:
  ClusterLabels join(double evidence, const std::vector<bool>& is_background) const;
  bool is_stray(Index j, double cluster_weight) const;
  /// Whether component j is spread thinly under two clusters or more.
  bool is_noise(Index j, const ClusterLabels& labels) const;
  /// Calls body(cluster, weight, probability) for each row, and each cluster that it may be in.
  template <class Body>
  void for_each_row(const ClusterLabels& labels, const Body& body) const;

  const Gaussians& model_;
  double table_rows_;
  std::vector<Membership> memberships_;
  Values heights_;               // The log density of each component at its mean.
  std::vector<Border> borders_;  // The highest first.
};

}  // namespace polyad::mixture
