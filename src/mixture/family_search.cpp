#include "mixture/family_search.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "mixture/scoring/imputation.hpp"

namespace polyad::mixture {
namespace {

constexpr int steps_with_gaps = 5;

// A pass over rows with gaps costs many times as much. So the search sees the sample with a random
// draw in each gap, as in stochastic EM, and only a few short runs see the gaps themselves.
Rows filled_from(const Gaussians& model, const FitSetup& setup) {
  const Density density(model, true);
  return setup.sample.filled([&](const Block& block, Index first_row) {
    return draw_gaps(model, density, block, setup.options.seed, first_row);
  });
}

// The first draws come from more components than are likely needed, so that few fall between
// clusters.
Gaussians pilot_for(const FitSetup& setup, FitClock& clock) {
  const Problem problem = setup.problem();
  const Index columns = problem.rows.columns();
  const Index count =
      std::clamp<Index>(problem.rows.count() / (30 + 5 * std::min<Index>(columns, 20)), 1, 10);
  FitOptions brief = setup.options;
  brief.iterations = std::min(brief.iterations, steps_with_gaps);
  const Covariance type =
      columns <= 30 && problem.rows.count() > 3 * columns ? Covariance::full : Covariance::factor;
  clock.begin("filling gaps", {}, 1, 0);
  return Search(problem, setup.source, brief, clock)
      .probe(type, std::min(count, setup.distinct_rows))
      .model;
}

// A search under one setup. If that has gaps, they are filled from the given mixture.
struct Attempt {
  Attempt(const FitSetup& fit_setup, FitClock& clock, const Gaussians* filler = nullptr)
      : setup(fit_setup),
        filled(!setup.sample.has_gaps()
                   ? Rows()
                   : filled_from(filler != nullptr ? *filler : pilot_for(setup, clock), setup)),
        problem{setup.sample.has_gaps() ? filled : setup.sample, setup.limits},
        search(problem, setup.source, setup.options, clock),
        candidates(search, setup.choices) {}

  const FitSetup& setup;
  Rows filled;
  Problem problem;
  Search search;
  Candidates candidates;
};

// The solution on the sample itself, with its gaps.
Solution on_true_rows(const FitSetup& setup, Solution solution) {
  if (!setup.sample.has_gaps()) return solution;
  return run_em(setup.problem(), std::move(solution.model), {.iterations = steps_with_gaps});
}

double cost_in_own_units(const FitSetup& setup, const Solution& solution) {
  return cost_of(setup.problem(), solution) + setup.bic_offset();
}

// The same clusters without the attempt's transforms, unless those are worth keeping.
std::optional<Solution> without_transforms(const Attempt& attempt, const Solution& leader,
                                           const FitSetup& untransformed, FitClock& clock) {
  // A transform makes a model harder to read, and this comparison is tilted towards it. So it must
  // gain this many nats per row.
  constexpr double least_gain = 0.1;
  if (&attempt.setup == &untransformed || clock.has_ended()) return std::nullopt;
  const Problem problem = untransformed.problem();
  FitOptions brief = untransformed.options;
  if (problem.rows.has_gaps()) brief.iterations = std::min(brief.iterations, steps_with_gaps);
  Solution plain =
      Search(problem, untransformed.source, brief, clock)
          .solve_from_labels(labels_of(attempt.problem.rows, leader.model), leader.model);
  const double gain =
      cost_in_own_units(untransformed, plain) - cost_in_own_units(attempt.setup, leader);
  if (gain >= 2 * least_gain * problem.row_count() ||
      plain.model.count() < untransformed.choices.fewest) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace

Chosen search_families(const FitSetup& untransformed, const FitSetup* transformed,
                       FitClock& clock) {
  auto attempt =
      std::make_unique<Attempt>(transformed != nullptr ? *transformed : untransformed, clock);
  attempt->candidates.explore();
  Solution leader = on_true_rows(attempt->setup, attempt->candidates.best());

  bool starts_again = untransformed.sample.has_gaps();
  const FitSetup* setup = &attempt->setup;
  if (std::optional<Solution> plain = without_transforms(*attempt, leader, untransformed, clock)) {
    setup = &untransformed;
    leader = std::move(*plain);
    starts_again = true;
  }
  if (starts_again) {
    attempt = std::make_unique<Attempt>(*setup, clock, &leader.model);
    attempt->candidates.resume(attempt->search.settle(leader.model));
  }
  attempt->candidates.refine();

  const Index asked = setup->options.components;
  Clustering clustering =
      asked > 0 ? given_clusters(attempt->search, attempt->candidates, asked, setup->row_count())
                : natural_clusters(attempt->search, attempt->candidates, setup->row_count());
  // At a given count, a transform may only have made up for too few components. It then bends the
  // clusters of a richer mixture, which could not be joined. Without it they may be.
  const Solution& richest = attempt->candidates.best();
  if (setup == transformed && clustering.solution.model.count() == asked &&
      richest.model.count() > asked &&
      without_transforms(*attempt, on_true_rows(*setup, richest), untransformed, clock)) {
    Chosen plain = search_families(untransformed, nullptr, clock);
    if (plain.model.count() > asked) return plain;
  }
  attempt->candidates.offer(clustering.solution);
  std::vector<MixtureCandidate> candidates = attempt->candidates.list();
  if (setup->sample.has_gaps()) {
    // The drawn values have added about as much to every candidate's likelihood.
    const double shift = (log_likelihood(setup->sample, clustering.solution.model) -
                          clustering.solution.log_likelihood) *
                         setup->sample.weight();
    for (MixtureCandidate& candidate : candidates) {
      candidate.log_likelihood += shift;
      candidate.bic -= 2 * shift / setup->limits.row_weight;
    }
  }
  return {setup, std::move(clustering.solution.model), std::move(clustering.labels),
          std::move(candidates)};
}

}  // namespace polyad::mixture
