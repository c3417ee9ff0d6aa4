#include "mixture/search/selection.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

constexpr int patience = 3;
constexpr double runs_of_full_search = 15;  // About how many cheap fits cost as much.

Index next_count(Index count, bool is_cheap = true) {
  return count + std::max<Index>(1, count / (is_cheap ? 5 : 3));
}

}  // namespace

void Candidates::explore() {
  if (is_count_fixed()) return explore_fixed_count();
  types_to_grow_ = {choices_.types.begin(), choices_.types.end()};
  for (const Covariance type : choices_.types) {
    const Key first{type, choices_.fewest};
    if (may_try(first) || (entries_.empty() && type == choices_.types.back())) search_fully(first);
  }
  grow_all();
  leap();
}

void Candidates::resume(Solution solution) {
  const Key key{solution.model.type, solution.model.count()};
  if (is_count_fixed()) finalists_.push_back(solution);
  if (key.count < choices_.fewest) return explore();
  if (is_count_fixed() || is_cheap(key)) explore();
  offer(std::move(solution));
}

bool Candidates::add_components() {
  constexpr double most_work = 3e7;
  const Key best = best_first().front();
  if (pass_work(search_.problem().rows, best.type, best.count) > most_work) return false;
  choices_.most = std::min(choices_.most_if_joined, 3 * best.count + 20);
  grow_all();
  if (best_first().front().count > best.count) refine();
  return true;
}

// The type that leads from the start sets the mark that the others must be able to catch up with.
// Where that mark is costly to reach, they start from the best model itself.
void Candidates::grow_all() {
  const std::vector<Key> firsts = best_first();
  for (const Key& first : firsts) types_to_grow_.insert(first.type);
  for (const Key& first : firsts) {
    const Key best = best_first().front();
    const Key level{first.type, best.count};
    if (first == firsts.front() || is_cheap(level) || !may_try(level) || !search_.is_automatic() ||
        level == first) {
      grow(first);
    } else {
      announce(level, 1);
      offer(search_.solve_as(entries_.at(best).solution, first.type));
      grow(entries_.contains(level) ? level : first);
    }
    types_to_grow_.erase(first.type);
  }
}

void Candidates::grow(Key current) {
  constexpr int steps_to_catch_up = 4;
  Key best_of_type = current;
  int steps_without_gain = 0;
  int steps_behind = 0;
  while (std::max(steps_without_gain, steps_behind) < patience && current.count < choices_.most) {
    const Key next{current.type,
                   std::min(choices_.most, next_count(current.count, is_cheap(current)))};
    if (!fit_from(current, next)) break;
    // A type is also given up if it has more components than the best model, which is of another
    // type, and its BIC falls too slowly to catch up.
    const Key best = best_first().front();
    const double gain = cost(current) - cost(next);
    const bool is_catching_up = cost(next) - steps_to_catch_up * gain < cost(best);
    const bool is_behind = next.count > best.count && best.type != next.type && !is_catching_up;
    steps_behind = !is_behind ? 0 : is_cheap(next) ? steps_behind + 1 : patience;
    current = next;
    steps_without_gain =
        cost(current) < cost(best_of_type) ? 0 : steps_without_gain + (is_cheap(next) ? 1 : 2);
    if (steps_without_gain == 0) best_of_type = current;
  }
}

// Evenly spread clusters gain nothing from a few more components, and much from enough of them. So
// the BIC can rise for a long way before it falls. The cheapest types are enough to show that.
void Candidates::leap() {
  constexpr double most_work = 4e8;
  constexpr double least_rows = 5;
  if (!search_.is_automatic()) return;
  const Rows& rows = search_.problem().rows;
  const Key before = best_first().front();
  Covariance type = choices_.types.front();
  for (const Covariance cheap : {Covariance::diagonal, Covariance::tied}) {
    if (std::ranges::count(choices_.types, cheap) > 0 &&
        (cheap != Covariance::tied || rows.columns() < 8))
      type = cheap;
  }
  const double most = std::min(static_cast<double>(rows.count()) / least_rows,
                               std::max(3 * std::sqrt(static_cast<double>(rows.count())),
                                        2.0 * static_cast<double>(before.count)));
  for (Key key{type, std::max<Index>(before.count + patience, 6) * 3 / 2};
       static_cast<double>(key.count) <= most && pass_work(rows, type, key.count) < most_work &&
       may_try(key);
       key.count = key.count * 3 / 2) {
    announce(key, 1);
    offer(search_.probe(type, key.count));
  }
}

void Candidates::refine() {
  constexpr Index most_refined = 3;
  if (is_count_fixed()) return refine_fixed_count();
  // What a full search might add, in nats per row. A candidate that is further behind is not
  // searched.
  const double rows = search_.problem().row_count();
  const double plausible_gain = std::min(0.02, 20 / rows) + 2 / rows;
  for (Index stride = best_first().front().count / 6; stride > 1; stride /= 2) {
    try_neighbours(best_first().front(), stride);
  }
  for (bool changed = true; changed && !search_.clock().has_ended();) {
    changed = false;
    const std::vector<Key> keys = best_first();
    for (Index place = 0; place < std::min(most_refined, std::ssize(keys)); ++place) {
      const Key& key = keys[place];
      if (entries_.at(key).fully_searched || !may_try(key) ||
          deficit(key, keys.front()) > (place == 0 ? 1 : plausible_gain)) {
        continue;
      }
      changed = true;
      try_neighbours(key);
      if (place == 0 && best_first().front() != key) break;  // A neighbour is better.
      search_fully(key);
      try_neighbours(key);
      if (best_first().front() == key) try_other_types(key);
      // Large models that are so close differ in little but their luck.
      if (!is_cheap(key)) return;
    }
  }
}

// With several types to choose from, a cheap fit of each comes first.
void Candidates::explore_fixed_count() {
  for (const Covariance type : choices_.types) {
    const Key key{type, choices_.most};
    if (!may_try(key) && !(entries_.empty() && type == choices_.types.back())) continue;
    if (search_.is_automatic() && choices_.types.size() > 1 && key.count > 1) {
      announce(key, 1);
      entries_[key].solution = finalists_.emplace_back(search_.probe(type, key.count));
    } else {
      search_fully(key);
    }
  }
}

// Where a full search is costly, only the types that are still in the running get one.
void Candidates::refine_fixed_count() {
  const double plausible_gain = 0.1 + 0.02 * static_cast<double>(search_.problem().rows.columns());
  for (const Key& key : best_first()) {
    if (may_try(key) && !entries_.at(key).fully_searched &&
        (is_cheap(key) || deficit(key, best_first().front()) < plausible_gain)) {
      search_fully(key);
    }
  }
}

void Candidates::offer(Solution solution) {
  const Key key{solution.model.type, solution.model.count()};
  if (key.count < choices_.fewest) return;
  if (!entries_.contains(key) || search_.cost(solution) < cost(key)) {
    entries_[key].solution = std::move(solution);
  }
}

std::vector<Solution> Candidates::with_counts(Index fewest, Index most) const {
  std::vector<Solution> solutions;
  for (const auto& [key, entry] : entries_) {
    if (key.count >= fewest && key.count <= most) solutions.push_back(entry.solution);
  }
  return solutions;
}

std::vector<MixtureCandidate> Candidates::list() const {
  const double rows = search_.problem().row_count();
  std::vector<MixtureCandidate> candidates;
  for (const auto& [key, entry] : entries_) {
    const Solution& solution = entry.solution;
    const double penalty = (solution.log_likelihood - solution.penalized_likelihood) * rows;
    candidates.push_back(
        {.covariance = key.type,
         .components = solution.model.count(),
         .log_likelihood = solution.log_likelihood * search_.problem().rows.weight(),
         .bic = bic(solution.log_likelihood * rows, free_parameters(solution.model), rows),
         .doubtful = penalty > 0.5});
  }
  return candidates;
}

// Among several types, none is tried with so many components that the average one would have too
// few rows for its covariance.
bool Candidates::is_supported(const Key& key) const {
  const auto columns = static_cast<double>(search_.problem().rows.columns());
  const double needed = key.type == Covariance::full     ? columns + 1
                        : key.type == Covariance::factor ? 5
                                                         : 0;
  return choices_.types.size() == 1 ||
         search_.problem().row_count() >= needed * static_cast<double>(key.count);
}

bool Candidates::may_try(const Key& key) const {
  return key.count >= choices_.fewest && key.count <= choices_.most && is_supported(key) &&
         !search_.clock().has_ended();
}

bool Candidates::is_cheap(const Key& key) const {
  return pass_work(search_.problem().rows, key.type, key.count) < 2e6;
}

double Candidates::deficit(const Key& key, const Key& best) const {
  return (cost(key) - cost(best)) / (2 * search_.problem().row_count());
}

// Equal models, such as a full and a tied one of one component, come in the order of their types.
std::vector<Candidates::Key> Candidates::best_first() const {
  std::vector<Key> keys;
  for (const auto& entry : entries_) keys.push_back(entry.first);
  std::ranges::stable_sort(keys, {}, [&](const Key& key) {
    return cost(key) + 1e-5 * search_.problem().row_count() * static_cast<int>(key.type);
  });
  return keys;
}

// The estimate is that each type will grow to a little beyond the best count so far, and that one
// more model will get the full search.
void Candidates::announce(const Key& key, double runs) {
  const Rows& rows = search_.problem().rows;
  const Key best = entries_.empty() ? key : best_first().front();
  double later =
      (runs > 1 && key == best ? 2 : runs_of_full_search) * pass_work(rows, best.type, best.count);
  for (const Covariance type : types_to_grow_) {
    Index count = type == key.type ? key.count : choices_.fewest;
    for (int steps_left = patience; steps_left > 0;) {
      count = next_count(count);
      later += 2 * pass_work(rows, type, count);
      if (count > best.count) --steps_left;
    }
  }
  search_.clock().begin("searching", join_text(key.count, " ", key.type, " components"),
                        runs * pass_work(rows, key.type, key.count), later);
}

void Candidates::search_fully(const Key& key) {
  announce(key, runs_of_full_search);
  Entry& entry = entries_[key];
  Solution found = search_.solve(key.type, key.count, entry.solution);
  if (entry.solution.model.count() == 0 || search_.cost(found) <= cost(key)) {
    entry.solution = std::move(found);
  }
  entry.fully_searched = true;
  if (is_count_fixed()) finalists_.push_back(entry.solution);
}

bool Candidates::fit_from(const Key& from, const Key& to) {
  if (!may_try(to)) return false;
  announce(to, 2);
  Solution found = search_.solve_from(entries_.at(from).solution, to.count);
  if (found.model.count() < to.count) return false;
  offer(std::move(found));
  return true;
}

void Candidates::try_neighbours(const Key& start, Index stride) {
  for (const Index step : {-stride, stride}) {
    for (Key key = start;; key.count += step) {
      const Key next{key.type, key.count + step};
      if (!fit_from(key, next) || cost(next) >= cost(key)) break;
    }
  }
}

void Candidates::try_other_types(const Key& key) {
  for (const Covariance type : choices_.types) {
    if (type == key.type || !may_try({type, key.count})) continue;
    announce({type, key.count}, 1);
    offer(search_.solve_as(entries_.at(key).solution, type));
  }
}

}  // namespace polyad::mixture
