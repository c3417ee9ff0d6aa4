// Each type climbs a ladder of counts by cheap fits, each grown from the one before, until the BIC
// has stopped falling. Only the contenders then get the whole search.
#include "mixture/search/selection.hpp"

#include <algorithm>
#include <cmath>

#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

constexpr int patience = 3;     // Rungs without a better BIC.
constexpr int catch_up = 4;     // Rungs within which a type must be on course for the lead.
constexpr int contenders = 3;   // How many of the best get the whole search.
constexpr double reach = 0.02;  // In nats per row: what that search might plausibly add.

class Contest {
 public:
  Contest(Search& search, const Choices& choices, double weight)
      : search_(search), choices_(choices), weight_(weight) {}

  void climb_ladder(Covariance type) {
    Key best{type, choices_.fewest};
    search_thoroughly(best);
    Key rung = best;
    for (int failures = 0, lags = 0;
         std::max(failures, lags) < patience && rung.second < choices_.most;) {
      const Key next{type,
                     std::min(choices_.most, rung.second + std::max<Index>(1, rung.second / 5))};
      if (!adapt(rung, next)) break;
      // A type that trails with more components than the leader has must be catching up.
      const Key leader = ranked().front();
      const double pace = cost(rung) - cost(next);
      const bool is_closing = cost(next) - catch_up * pace < cost(leader);
      lags = next.second > leader.second && leader.first != type && !is_closing ? lags + 1 : 0;
      rung = next;
      failures = cost(rung) < cost(best) ? 0 : failures + 1;
      if (failures == 0) best = rung;
    }
  }

  // Ends when the leaders have been searched, and the winner's neighbours tried from it.
  void settle() {
    for (bool changed = true; changed;) {
      changed = false;
      const std::vector<Key> ranking = ranked();
      for (Index place = 0; place < std::min<Index>(contenders, std::ssize(ranking)); ++place) {
        const Key& key = ranking[place];
        const double lag = (cost(key) - cost(ranking.front())) / (2 * weight_);
        const double slack = place == 0 ? 1 : std::min(reach, 20 / weight_) + 2 / weight_;
        if (entries_.at(key).searched || lag > slack) continue;
        walk_from(key);
        if (place == 0 && ranked().front() != key) {
          changed = true;
          break;
        }
        search_thoroughly(key);
        walk_from(key);
        changed = true;
      }
    }
  }

  Selection result() const {
    Selection selection{entries_.at(ranked().front()).solution, {}};
    for (const auto& [key, entry] : entries_) {
      const Solution& solution = entry.solution;
      const double total = solution.log_likelihood * weight_;
      selection.candidates.push_back({key.first, solution.model.count(), total,
                                      bic(total, parameters(solution), weight_),
                                      (solution.log_likelihood - solution.merit) * weight_ > 0.5});
    }
    return selection;
  }

 private:
  using Key = std::pair<Covariance, Index>;
  struct Entry {
    Solution solution;
    bool searched = false;
  };

  static Index parameters(const Solution& solution) {
    const Gaussians& model = solution.model;
    return free_parameters(model.type, model.count(), model.dimensions());
  }

  double cost(const Key& key) const {
    const Solution& solution = entries_.at(key).solution;
    return bic(solution.merit * weight_, parameters(solution), weight_);
  }

  // Equal models, such as a full and a tied one of one component, rank in the order of the types.
  std::vector<Key> ranked() const {
    std::vector<Key> keys;
    for (const auto& entry : entries_) keys.push_back(entry.first);
    std::ranges::stable_sort(keys, {}, [&](const Key& key) {
      return cost(key) + 1e-5 * weight_ * static_cast<int>(key.first);
    });
    return keys;
  }

  void announce(const Key& key) {
    search_.announce("searching", join_text(key.second, " ", key.first, " components"));
  }

  void search_thoroughly(const Key& key) {
    announce(key);
    Entry& entry = entries_[key];
    Solution found = search_.solve(key.first, key.second, entry.solution);
    if (found.merit >= entry.solution.merit) entry.solution = std::move(found);
    entry.searched = true;
  }

  // False if the rows cannot support that many components.
  bool adapt(const Key& from, const Key& to) {
    announce(to);
    Solution found = search_.adapt(entries_.at(from).solution, to.second);
    if (found.model.count() < to.second) return false;
    Solution& held = entries_[to].solution;
    if (found.merit > held.merit) held = std::move(found);
    return true;
  }

  // Steps down, and up, for as long as the BIC falls.
  void walk_from(const Key& start) {
    for (const Index step : {-1, 1}) {
      for (Key key = start;; key.second += step) {
        const Key next{key.first, key.second + step};
        if (next.second < choices_.fewest || next.second > choices_.most) break;
        if (!adapt(key, next) || cost(next) >= cost(key)) break;
      }
    }
  }

  Search& search_;
  const Choices& choices_;
  double weight_;
  std::map<Key, Entry> entries_;
};

}  // namespace

double bic(double log_likelihood, Index parameters, double rows) {
  return -2 * log_likelihood + static_cast<double>(parameters) * std::log(rows);
}

Selection select(Search& search, const Choices& choices, double weight) {
  Contest contest(search, choices, weight);
  for (const Covariance type : choices.types) contest.climb_ladder(type);
  if (choices.fewest < choices.most) contest.settle();
  return contest.result();
}

}  // namespace polyad::mixture
