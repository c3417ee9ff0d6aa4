// A full search for every type and count would take too long. So each type adds components by cheap
// fits, each starting from the one before, and only the best few models get the full search.
#include "mixture/search/selection.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// The best solution so far for each model that has been tried.
class Candidates {
 public:
  Candidates(Search& search, const Choices& choices, double weight)
      : search_(search), choices_(choices), weight_(weight) {}

  /// Fits more and more components of this type, until the BIC has stopped falling.
  void grow(Covariance type);
  /// Gives the best few the full search, and tries the counts next to theirs, until nothing
  /// changes.
  void refine_best();
  Selection selection() const;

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

  /// The BIC of the penalised likelihood, by which candidates are compared.
  double cost(const Key& key) const;
  std::vector<Key> best_first() const;
  void announce(const Key& key);
  void search_fully(const Key& key);
  /// Fits `to` cheaply, starting from `from`. False if the rows cannot support that many
  /// components.
  bool fit_from(const Key& from, const Key& to);
  /// Removes components one at a time, and then adds them, for as long as the BIC falls.
  void try_neighbours(const Key& start);

  Search& search_;
  const Choices& choices_;
  double weight_;
  std::map<Key, Entry> entries_;
};

}  // namespace

double bic(double log_likelihood, Index parameters, double rows) {
  return -2 * log_likelihood + static_cast<double>(parameters) * std::log(rows);
}

Selection select_by_bic(Search& search, const Choices& choices, double weight) {
  Candidates candidates(search, choices, weight);
  for (const Covariance type : choices.types) candidates.grow(type);
  if (choices.fewest < choices.most) candidates.refine_best();
  return candidates.selection();
}

namespace {

Index parameters_of(const Solution& solution) {
  const Gaussians& model = solution.model;
  return free_parameters(model.type, model.count(), model.dimensions());
}

void Candidates::grow(Covariance type) {
  constexpr int patience = 3;
  constexpr int steps_to_catch_up = 4;
  Key current{type, choices_.fewest};
  search_fully(current);
  Key best_of_type = current;
  int steps_without_gain = 0;
  int steps_behind = 0;
  while (std::max(steps_without_gain, steps_behind) < patience && current.count < choices_.most) {
    const Key next{type,
                   std::min(choices_.most, current.count + std::max<Index>(1, current.count / 5))};
    if (!fit_from(current, next)) break;
    // A type is also given up if it has more components than the best model, which is of another
    // type, and its BIC falls too slowly to catch up.
    const Key best = best_first().front();
    const double gain = cost(current) - cost(next);
    const bool is_catching_up = cost(next) - steps_to_catch_up * gain < cost(best);
    const bool is_behind = next.count > best.count && best.type != type && !is_catching_up;
    steps_behind = is_behind ? steps_behind + 1 : 0;
    current = next;
    steps_without_gain = cost(current) < cost(best_of_type) ? 0 : steps_without_gain + 1;
    if (steps_without_gain == 0) best_of_type = current;
  }
}

void Candidates::refine_best() {
  constexpr Index most_refined = 3;
  // What a full search might add, in nats per row. A candidate that is further behind is not
  // searched.
  const double plausible_gain = std::min(0.02, 20 / weight_) + 2 / weight_;
  for (bool changed = true; changed;) {
    changed = false;
    const std::vector<Key> keys = best_first();
    for (Index place = 0; place < std::min(most_refined, std::ssize(keys)); ++place) {
      const Key& key = keys[place];
      const double deficit = (cost(key) - cost(keys.front())) / (2 * weight_);
      if (entries_.at(key).fully_searched || deficit > (place == 0 ? 1 : plausible_gain)) continue;
      changed = true;
      try_neighbours(key);
      if (place == 0 && best_first().front() != key)
        break;  // A neighbour is better, so start again.
      search_fully(key);
      try_neighbours(key);
    }
  }
}

Selection Candidates::selection() const {
  Selection result{entries_.at(best_first().front()).solution, {}};
  for (const auto& [key, entry] : entries_) {
    const Solution& solution = entry.solution;
    const double total = solution.log_likelihood * weight_;
    const double penalty = (solution.log_likelihood - solution.penalized_likelihood) * weight_;
    result.candidates.push_back({.covariance = key.type,
                                 .components = solution.model.count(),
                                 .log_likelihood = total,
                                 .bic = bic(total, parameters_of(solution), weight_),
                                 .doubtful = penalty > 0.5});
  }
  return result;
}

double Candidates::cost(const Key& key) const {
  const Solution& solution = entries_.at(key).solution;
  return bic(solution.penalized_likelihood * weight_, parameters_of(solution), weight_);
}

// Equal models, such as a full and a tied one of one component, come in the order of their types.
std::vector<Candidates::Key> Candidates::best_first() const {
  std::vector<Key> keys;
  for (const auto& entry : entries_) keys.push_back(entry.first);
  std::ranges::stable_sort(keys, {}, [&](const Key& key) {
    return cost(key) + 1e-5 * weight_ * static_cast<int>(key.type);
  });
  return keys;
}

void Candidates::announce(const Key& key) {
  search_.announce("searching", join_text(key.count, " ", key.type, " components"));
}

void Candidates::search_fully(const Key& key) {
  announce(key);
  Entry& entry = entries_[key];
  Solution found = search_.solve(key.type, key.count, entry.solution);
  if (found.penalized_likelihood >= entry.solution.penalized_likelihood)
    entry.solution = std::move(found);
  entry.fully_searched = true;
}

bool Candidates::fit_from(const Key& from, const Key& to) {
  announce(to);
  Solution found = search_.solve_from(entries_.at(from).solution, to.count);
  if (found.model.count() < to.count) return false;
  Solution& held = entries_[to].solution;
  if (found.penalized_likelihood > held.penalized_likelihood) held = std::move(found);
  return true;
}

void Candidates::try_neighbours(const Key& start) {
  for (const Index step : {-1, 1}) {
    for (Key key = start;; key.count += step) {
      const Key next{key.type, key.count + step};
      if (next.count < choices_.fewest || next.count > choices_.most) break;
      if (!fit_from(key, next) || cost(next) >= cost(key)) break;
    }
  }
}

}  // namespace
}  // namespace polyad::mixture
