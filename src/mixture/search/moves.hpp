// Making new mixtures by merging and splitting components.
#pragma once

#include <vector>

#include "mixture/search/splits.hpp"

namespace polyad::mixture {

class Revision;

/// The split-merge moves from one mixture, the most promising first. Each keeps the count.
class Proposals {
 public:
  /// The problem and the model must outlive this.
  Proposals(const Problem& problem, const Gaussians& model, Rng& rng);

  /// Attempts count from 0. Two in three merge a pair and split another component. The third merges
  /// a pair and splits it anew. The result is empty if the attempt finds no move.
  Gaussians next(int attempt, Rng& rng);

 private:
  /// Merges one pair and splits a third component. Returns false if there are none to take.
  bool add_merge_and_split(Revision& revision, bool only_clear_gains);

  const Problem& problem_;
  const Gaussians& model_;
  Assignment assignment_;
  std::vector<Merge> merges_;
  std::vector<Split> splits_;
  std::vector<int> split_uses_;  // How often each has been proposed.
  std::vector<int> merge_uses_;
  std::size_t resplits_ = 0;
};

/// Splits the components that gain most, or merges the pairs that lose least, until there are
/// `count`. There are fewer if no component can be split.
Gaussians resized(const Problem& problem, Gaussians model, Index count, Rng& rng);

}  // namespace polyad::mixture
