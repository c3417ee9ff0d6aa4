// Which components would gain by a split, and which pairs would lose little by a merge.
#pragma once

#include <array>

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

/// How a mixture shares out the rows.
class Assignment {
 public:
  /// Both must outlive this.
  Assignment(const Problem& problem, const Gaussians& model);

  /// One for each component. The gain is minus infinity if it has no two distinct rows.
  std::vector<Split> splits(Rng& rng) const;
  /// A new way to divide the rows of two components.
  Split recut(const Merge& pair, Rng& rng) const;
  /// Of every pair, the cheapest first.
  std::vector<Merge> merges() const;

 private:
  Split split_rows(std::span<const WeightedRow> members, const Component& whole, Rng& rng) const;

  const Problem& problem_;
  const Gaussians& model_;
  std::vector<std::vector<WeightedRow>> members_;  // Of each component, weighted by their shares.
  Matrix confusion_;  // The entropy of the choice between two components, summed over the rows.
};

}  // namespace polyad::mixture
