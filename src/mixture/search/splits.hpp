// Which components would gain by a split, and which pairs would lose little by a merge.
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "mixture/em.hpp"

namespace polyad::mixture {

/// Gains and losses are estimates, in nats per row.
struct Split {
  double gain = -std::numeric_limits<double>::infinity();
  std::array<Component, 2> halves;
};

struct Merge {
  double loss = 0;
  Index first = 0;
  Index second = 0;
};

/// The rows that each component of a mixture is responsible for.
class Assignment {
 public:
  /// Both must outlive this.
  Assignment(const Problem& problem, const Gaussians& model);

  /// One for each component. The gain is minus infinity if it has no two distinct rows.
  std::vector<Split> splits(Rng& rng) const;
  /// Merges two components, and looks for a new way to split their rows.
  Split resplit(const Merge& pair, Rng& rng) const;
  /// One for every pair of components, the smallest loss first.
  std::vector<Merge> merges() const;

 private:
  Split split_rows(std::span<const WeightedRow> members, const Component& whole, Rng& rng) const;

  const Problem& problem_;
  const Gaussians& model_;
  // Each component's rows, weighted by its responsibilities.
  std::vector<std::vector<WeightedRow>> members_;
  // [components, components]: the entropy of the choice between two, summed over the rows.
  Matrix overlap_entropy_;
};

}  // namespace polyad::mixture
