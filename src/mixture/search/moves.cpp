#include "mixture/search/moves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

// A mixture in which each component may be replaced once.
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
    Gaussians revised{model_.type, added_};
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

// The components that can be split, the most rewarding first.
std::vector<Index> by_gain(const std::vector<Split>& splits) {
  std::vector<Index> order(splits.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index j) { return !std::isfinite(splits[j].gain); });
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return splits[j].gain; });
  return order;
}

// The moves from one mixture, in order of promise.
class Proposals {
 public:
  Proposals(const Problem& problem, const Gaussians& model, Rng& rng)
      : problem_(problem),
        model_(model),
        assignment_(problem, model),
        merges_(assignment_.merges()),
        splits_(model.count() > 2 ? assignment_.splits(rng) : std::vector<Split>()),
        split_uses_(splits_.size()),
        merge_uses_(merges_.size()) {}

  // Empty if this attempt has nothing to offer.
  Gaussians next(int attempt, Rng& rng) {
    Revision revision(model_);
    if (attempt % 3 != 2 && add_exchange(revision, false)) {
      // The first attempt also makes every other exchange that clearly pays.
      while (attempt == 0 && add_exchange(revision, true)) continue;
    } else {
      const Merge& pair = merges_[recuts_++ % std::min(merges_.size(), model_.components.size())];
      const Split split = assignment_.recut(pair, rng);
      if (!std::isfinite(split.gain)) return {};
      revision.replace({pair.first, pair.second}, split.halves);
    }
    return revision.result(problem_.limits);
  }

 private:
  // Merges one pair and splits a third component. Parts that have been tried less go first.
  bool add_exchange(Revision& revision, bool only_if_clear) {
    std::pair best_key{std::numeric_limits<int>::max(), 0.0};
    std::pair<Index, Index> best{-1, -1};
    const Index considered = std::min(std::ssize(merges_), 2 * model_.count());
    for (const Index j : by_gain(splits_)) {
      for (Index i = 0; i < considered && revision.is_free(j); ++i) {
        const Merge& pair = merges_[i];
        if (!revision.is_free(pair) || pair.first == j || pair.second == j) continue;
        if (only_if_clear && splits_[j].gain < 2 * std::max(pair.loss, 0.0)) continue;
        // Only the few cheapest merges are worth a turn of their own.
        const std::pair key{split_uses_[j] + merge_uses_[i] / 2, pair.loss - splits_[j].gain};
        if (key < best_key) std::tie(best_key, best) = std::pair(key, std::pair(i, j));
      }
    }
    const auto [i, j] = best;
    if (i < 0) return false;
    if (!only_if_clear) {
      ++merge_uses_[i];
      ++split_uses_[j];
    }
    revision.merge(merges_[i]);
    revision.replace({j}, splits_[j].halves);
    return true;
  }

  const Problem& problem_;
  const Gaussians& model_;
  Assignment assignment_;
  std::vector<Merge> merges_;
  std::vector<Split> splits_;
  std::vector<int> split_uses_;
  std::vector<int> merge_uses_;
  std::size_t recuts_ = 0;
};

}  // namespace

Solution split_and_merge(const Problem& problem, Solution solution, int patience,
                         const Judge& judge, Rng& rng) {
  const Stage stage("split and merge");
  constexpr double least_gain = 1e-4;  // Less may be only the same maximum, climbed further.
  const Index count = solution.model.count();
  for (Index round = 0; count > 1 && round < 10 + 2 * count; ++round) {
    Proposals proposals(problem, solution.model, rng);
    const double needed = solution.merit + least_gain;
    Solution trial;
    for (int attempt = 0; attempt < patience && trial.merit <= needed; ++attempt) {
      Gaussians proposal = proposals.next(attempt, rng);
      if (proposal.count() == count) trial = judge(std::move(proposal), needed);
      if (trial.model.count() < count) trial = {};
    }
    if (trial.merit <= needed) break;
    solution = std::move(trial);
  }
  return solution;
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
