#include "mixture/search/moves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

// The components that can be split, the largest gain first.
std::vector<Index> by_gain(const std::vector<Split>& splits) {
  std::vector<Index> order(splits.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index j) { return !std::isfinite(splits[j].gain); });
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return splits[j].gain; });
  return order;
}

}  // namespace

// A mixture that is being edited. Each of its components may be replaced once, and is free until
// then.
class Revision {
 public:
  explicit Revision(const Gaussians& model) : model_(model), replaced_(model.count()) {}

  bool is_free(Index j) const { return !replaced_[j]; }
  bool is_free(const Merge& pair) const { return is_free(pair.first) && is_free(pair.second); }

  void replace(std::initializer_list<Index> old, std::span<const Component> fresh) {
    for (const Index j : old) replaced_[j] = true;
    added_.insert(added_.end(), fresh.begin(), fresh.end());
  }
  void merge(const Merge& pair) {
    const Component both = merged(model_.components[pair.first], model_.components[pair.second]);
    replace({pair.first, pair.second}, {&both, 1});
  }
  Index count() const { return std::ranges::count(replaced_, false) + std::ssize(added_); }

  Gaussians result(const Limits& limits) const {
    Gaussians revised = model_.with_components(added_);
    for (Index j = 0; j < model_.count(); ++j) {
      if (is_free(j)) revised.components.push_back(model_.components[j]);
    }
    constrain(revised, limits);
    return revised;
  }

 private:
  const Gaussians& model_;
  std::vector<bool> replaced_;
  std::vector<Component> added_;
};

Proposals::Proposals(const Problem& problem, const Gaussians& model, Rng& rng)
    : problem_(problem),
      model_(model),
      assignment_(problem, model),
      merges_(assignment_.merges()),
      splits_(model.count() > 2 ? assignment_.splits(rng) : std::vector<Split>()),
      split_uses_(splits_.size()),
      merge_uses_(merges_.size()) {}

Gaussians Proposals::next(int attempt, Rng& rng) {
  Revision revision(model_);
  if (attempt % 3 != 2 && add_merge_and_split(revision, false)) {
    // The first attempt also makes every other move whose split gains twice what its merge loses.
    while (attempt == 0 && add_merge_and_split(revision, true)) continue;
  } else {
    const Merge& pair = merges_[resplits_++ % std::min(merges_.size(), model_.components.size())];
    const Split split = assignment_.resplit(pair, rng);
    if (!std::isfinite(split.gain)) return {};
    revision.replace({pair.first, pair.second}, split.halves);
  }
  return revision.result(problem_.limits);
}

// Splits and merges that have been tried less often go first, and among those the largest net gain.
bool Proposals::add_merge_and_split(Revision& revision, bool only_clear_gains) {
  std::pair best_key{std::numeric_limits<int>::max(), 0.0};
  std::pair<Index, Index> best{-1, -1};
  const Index considered = std::min(std::ssize(merges_), 2 * model_.count());
  for (const Index j : by_gain(splits_)) {
    for (Index i = 0; i < considered && revision.is_free(j); ++i) {
      const Merge& pair = merges_[i];
      if (!revision.is_free(pair) || pair.first == j || pair.second == j) continue;
      if (only_clear_gains && splits_[j].gain < 2 * std::max(pair.loss, 0.0)) continue;
      // Earlier tries count only half against a merge, so that the few cheapest are tried again
      // sooner.
      const std::pair key{split_uses_[j] + merge_uses_[i] / 2, pair.loss - splits_[j].gain};
      if (key < best_key) std::tie(best_key, best) = std::pair(key, std::pair(i, j));
    }
  }
  const auto [i, j] = best;
  if (i < 0) return false;
  if (!only_clear_gains) {
    ++merge_uses_[i];
    ++split_uses_[j];
  }
  revision.merge(merges_[i]);
  revision.replace({j}, splits_[j].halves);
  return true;
}

Gaussians resized(const Problem& problem, Gaussians model, Index count, Rng& rng) {
  if (model.count() == count) return model;
  const Stage stage("change the count");
  while (model.count() != count) {
    const Assignment assignment(problem, model);
    Revision revision(model);
    if (model.count() < count) {
      const std::vector<Split> splits = assignment.splits(rng);
      for (const Index j : by_gain(splits)) {
        if (revision.count() < count) revision.replace({j}, splits[j].halves);
      }
    } else {
      for (const Merge& pair : assignment.merges()) {
        if (revision.count() > count && revision.is_free(pair)) revision.merge(pair);
      }
    }
    if (revision.count() == model.count()) break;
    model = revision.result(problem.limits);
  }
  return model;
}

}  // namespace polyad::mixture
