#include "vae/rehearsal/local_edits.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

namespace polyad {
namespace {

constexpr std::int64_t examples_to_measure = 8;
constexpr std::size_t most_edits = 8;  // They share one small network.

struct Candidate {
  LocalEdit edit;
  // The squared_error() of leaving the examples unchanged.
  double change = std::numeric_limits<double>::infinity();
};

Candidate measure(const CombinationTable& table, const StatisticsTable& seen, std::size_t mode,
                  std::int64_t from, std::int64_t to) {
  Candidate candidate{{mode, from, {}, {}}};
  for (const std::int64_t after : known_combinations(seen)) {
    if (table.value(after, mode) == to && seen[table.with_value(after, mode, from)])
      candidate.edit.examples.push_back(after);
  }
  const auto some = evenly_spaced(candidate.edit.examples, examples_to_measure);
  double total = 0;
  for (const std::int64_t after : some) {
    total += squared_error(*seen[table.with_value(after, mode, from)], *seen[after]);
  }
  if (!some.empty()) candidate.change = total / static_cast<double>(some.size());
  return candidate;
}

// As for the analogies, an error within one standard error of the decoder's counts as no worse.
double most_change(const Rehearsal& rehearsal) {
  const auto trials = static_cast<double>(rehearsal.errors.size());
  return std::accumulate(rehearsal.errors.begin(), rehearsal.errors.end(), 0.0) / trials *
         std::exp(1 / std::sqrt(trials));
}

}  // namespace

std::vector<LocalEdit> plan_local_edits(const detail::VaeState& state, const StatisticsTable& seen,
                                        std::span<const std::int64_t> targets) {
  if (state.rehearsal.errors.empty()) return {};
  const CombinationTable& table = state.network->table();
  const double limit = most_change(state.rehearsal);
  std::map<std::tuple<std::size_t, std::int64_t, std::int64_t>, Candidate> candidates;
  for (const std::int64_t target : targets) {
    Candidate* best = nullptr;
    double least = limit;
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      // An attribute that chooses the residuals' mixture, as pose does, is no small edit.
      if (std::ranges::count(state.fit.value().shared_over, table.attributes()[mode].name) > 0)
        continue;
      const std::int64_t to = table.value(target, mode);
      for (std::int64_t from = 0; from < table.extents()[mode]; ++from) {
        if (!seen[table.with_value(target, mode, from)]) continue;
        const auto [entry, is_new] = candidates.try_emplace({mode, from, to});
        if (is_new) entry->second = measure(table, seen, mode, from, to);
        if (entry->second.change >= least) continue;
        best = &entry->second;
        least = best->change;
      }
    }
    if (best != nullptr) best->edit.targets.push_back(target);
  }

  std::vector<LocalEdit> edits;
  for (const auto& [key, candidate] : candidates) {
    if (!candidate.edit.targets.empty()) edits.push_back(candidate.edit);
  }
  std::ranges::stable_sort(edits, std::greater(),
                           [](const LocalEdit& edit) { return edit.targets.size(); });
  edits.resize(std::min(edits.size(), most_edits));
  return edits;
}

}  // namespace polyad
