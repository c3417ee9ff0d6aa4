#include "vae/rehearsal/trust.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "vae/completion/design.hpp"

namespace polyad {
namespace {

constexpr std::int64_t combinations_to_examine = 16;

// The decoder's squared error on a combination that it had not trained on.
struct Trial {
  std::int64_t combination;
  double error;
};

// What the smallest change of one attribute does to a mean picture, as a mean squared difference.
// It is NaN if no two seen combinations differ in one attribute alone.
double squared_step(const CombinationTable& table, const StatisticsTable& seen) {
  double total = 0, count = 0;
  for (const std::int64_t from : evenly_spaced(known_combinations(seen), 64)) {
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      double least = std::numeric_limits<double>::infinity();
      for (std::int64_t value = 0; value < table.extents()[mode]; ++value) {
        const std::int64_t to = table.with_value(from, mode, value);
        if (to == from || !seen[to]) continue;
        least = std::min(least, mean_squared_difference(seen[from]->mean, seen[to]->mean));
      }
      if (std::isinf(least)) continue;
      total += least;
      ++count;
    }
  }
  return total / count + least_squared_error;
}

// Without a rehearsal there are no real pictures to compare with. The decoder's are then compared
// with a second opinion: the least-squares fit of one added picture for each value.
std::vector<Trial> second_opinions(const Vae& model, const StatisticsTable& seen,
                                   std::span<const std::int64_t> missing) {
  const CombinationTable& table = model.state().network->table();
  const std::vector<std::int64_t> known = known_combinations(seen);
  std::vector<std::int64_t> counts(table.size());
  for (const std::int64_t combination : known) counts[combination] = seen[combination]->count;
  const AdditiveDesign design(table, counts);
  std::vector<Trial> trials;
  for (const std::int64_t combination : evenly_spaced(missing, combinations_to_examine)) {
    const Picture blank = seen[known[0]]->mean.blank();
    PixelStatistics opinion{blank, blank, typical_count(counts)};
    for (const std::int64_t other : known) {
      const double influence = design.influence(other, combination);
      opinion.mean.add(seen[other]->mean, influence);
      opinion.deviation.add(seen[other]->deviation, influence);
    }
    opinion.mean = clipped(opinion.mean);
    opinion.deviation = clipped(opinion.deviation);
    trials.push_back({combination, drawing_error(model, combination, opinion)});
  }
  return trials;
}

// The trials that are most like the combination count most. Each is scaled by how well the seen
// combinations pin this one down, as against the trial's own.
double error_from_trials(const CombinationTable& table, const AdditiveDesign& design,
                         std::span<const Trial> trials, std::int64_t combination) {
  double total = 0, weights = 0;
  for (const Trial& trial : trials) {
    const double weight = kinship(table, trial.combination, combination);
    total += weight * trial.error / design.error_factor(trial.combination);
    weights += weight;
  }
  return total / weights * design.error_factor(combination);
}

}  // namespace

Tensor estimate_trust(const Vae& model, const StatisticsTable& seen,
                      std::span<const Redrawn> plan) {
  const detail::VaeState& state = model.state();
  const CombinationTable& table = state.network->table();
  const AdditiveDesign design(table, state.counts);
  const std::vector<std::int64_t> lacking = lacking_combinations(state.counts);
  std::vector<double> errors(table.size());

  // A redrawn combination has the error of its stand-ins, and the decoder's error in learning them.
  for (const auto& [combination, forecast, expected_error] : plan) {
    errors[combination] = expected_error + drawing_error(model, combination, forecast.expected);
  }

  // The others have the errors that the decoder made in the rehearsal.
  std::vector<std::int64_t> direct;
  for (const std::int64_t combination : lacking) {
    if (errors[combination] > 0) continue;
    if (design.determines(combination)) {
      direct.push_back(combination);
    } else {
      errors[combination] = std::numeric_limits<double>::infinity();
    }
  }
  std::vector<Trial> trials;
  for (std::size_t index = 0; index < state.rehearsal.errors.size(); ++index) {
    trials.push_back({state.rehearsal.hidden[index], state.rehearsal.errors[index]});
  }
  if (trials.empty() && !direct.empty()) trials = second_opinions(model, seen, direct);
  for (const std::int64_t combination : direct) {
    errors[combination] = error_from_trials(table, design, trials, combination);
  }

  const double step = squared_step(table, seen);
  Tensor trust = ones({table.size()}, DType::f64);
  const std::span<double> values = trust.mutable_values<double>();
  for (const std::int64_t combination : lacking) {
    values[combination] = std::max(1 - std::sqrt(errors[combination] / step), 0.0);
  }
  return trust;
}

}  // namespace polyad
