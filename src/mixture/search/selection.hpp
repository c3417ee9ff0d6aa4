// Choosing the number of components and the covariance type by the Bayesian information criterion.
//
// A full search for every type and count would take too long. So each type adds components by cheap
// fits, each starting from the one before, and only the best few models get the full search.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "mixture/search/search.hpp"

namespace polyad::mixture {

/// The models to choose from: each of these types, with `fewest` to `most` components.
struct Choices {
  std::vector<Covariance> types;
  Index fewest = 1;
  Index most = 1;
  Index most_if_joined = 1;  ///< The limit if `most` counts clusters.
};

/// The best solution so far for each model that has been tried.
class Candidates {
 public:
  /// The search must outlive this.
  Candidates(Search& search, Choices choices) : search_(search), choices_(std::move(choices)) {}

  /// Finds roughly the best type and count, by cheap fits.
  void explore();
  /// Takes the place of explore(), given a good solution from a search on similar rows.
  void resume(Solution solution);
  /// Gives the best few the full search, and tries the models next to them, until nothing changes.
  void refine();
  /// After refine() at a fixed count, tries larger ones too. False if that would cost too much.
  bool add_components();
  /// Keeps a solution, if it is the best of its type and count.
  void offer(Solution solution);

  /// At a fixed count, the result of every cheap fit and of every full search.
  const std::vector<Solution>& finalists() const { return finalists_; }
  std::vector<Solution> with_counts(Index fewest, Index most) const;
  const Solution& best() const { return entries_.at(best_first().front()).solution; }
  /// Their log-likelihoods are totals over the sample, in standard units.
  std::vector<MixtureCandidate> list() const;

 private:
  struct Key {
    Covariance type;
    Index count;
    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    Solution solution;
    bool fully_searched = false;
  };

  bool is_count_fixed() const { return choices_.fewest == choices_.most; }
  void explore_fixed_count();
  void refine_fixed_count();
  /// Grows each type, starting with the best.
  void grow_all();
  /// Fits more and more components, until the BIC has stopped falling.
  void grow(Key current);
  /// Tries far more components than the best model has.
  void leap();
  /// Removes components and then adds them, `stride` at a time, for as long as the BIC falls.
  void try_neighbours(const Key& start, Index stride = 1);
  void try_other_types(const Key& key);
  void search_fully(const Key& key);
  /// Fits `to` cheaply, starting from `from`. False if the rows cannot support that many
  /// components.
  bool fit_from(const Key& from, const Key& to);

  /// False if the model is not among the choices, or if the time is up.
  bool may_try(const Key& key) const;
  bool is_supported(const Key& key) const;
  /// Whether a fit takes so little time that nothing is gained by sparing it.
  bool is_cheap(const Key& key) const;
  double cost(const Key& key) const { return search_.cost(entries_.at(key).solution); }
  /// How far a model is behind another, in nats per row.
  double deficit(const Key& key, const Key& best) const;
  std::vector<Key> best_first() const;
  void announce(const Key& key, double runs);

  Search& search_;
  Choices choices_;
  std::map<Key, Entry> entries_;
  std::vector<Solution> finalists_;
  std::set<Covariance> types_to_grow_;  // For the estimate of the time that is left.
};

}  // namespace polyad::mixture
