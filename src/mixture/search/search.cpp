#include "mixture/search/search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "mixture/family/tails.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/search/moves.hpp"
#include "mixture/search/split_merge.hpp"
#include "polyad/runtime.hpp"

namespace polyad::mixture {

double pass_work(const Rows& rows, Covariance type, Index count) {
  const auto size = static_cast<double>(rows.columns());
  const double per_column = is_dense(type)               ? size
                            : type == Covariance::factor ? 4 + std::min(size / 2, 20.0)
                                                         : 4;
  const double per_component = 2e4 + (is_dense(type) ? 20 * size * size * size : 0);
  return static_cast<double>(count) *
         (static_cast<double>(rows.count()) * (30 + per_column * size) + per_component);
}

// A small table gets many, since they cost little there and it has many local maxima. The number
// depends on sizes alone, never on a clock, so that results repeat.
int rounds_for(const Rows& rows, Covariance type, Index count) {
  constexpr double budget = 4e7;
  constexpr double most = 16;
  return static_cast<int>(std::clamp(budget / pass_work(rows, type, count), 1.0, most));
}

Index most_rank(Index columns) { return std::clamp<Index>(columns / 2, 1, 32); }

Search::Search(const Problem& problem, const Source& source, const FitOptions& options,
               FitClock& clock)
    : problem_(problem),
      source_(source),
      options_(options),
      clock_(clock),
      rng_(options.seed, 1),
      rank_(options.rank > 0 ? options.rank : std::min(most_rank(source.columns()), Index{6})),
      spherical_limits_(problem.limits) {
  std::ranges::fill(spherical_limits_.relative_variances, 1.0);
}

double cost_of(const Problem& problem, const Solution& solution) {
  const double rows = problem.row_count();
  return bic(solution.penalized_likelihood * rows, free_parameters(solution.model), rows);
}

// A solution that has lost a component is worse than any that has not.
bool Search::is_better(const Solution& first, const Solution& second) const {
  return std::pair(-first.model.count(), cost(first)) <
         std::pair(-second.model.count(), cost(second));
}

Solution Search::solve_from_many_starts(Covariance type, Index count, const Solution& incumbent) {
  const auto by_quality = std::bind_front(&Search::is_better, this);
  int rounds = rounds_for(problem_.rows, type, count);
  // A choice by BIC searches several counts, so each gets fewer rounds.
  if (options_.components == 0) rounds = (rounds + 2) / 3;

  // Give every start a short run of EM.
  std::vector<Solution> best_runs = short_runs(starts(type, count, rounds), type, count);
  if (incumbent.model.count() == count) {
    best_runs.insert(std::ranges::upper_bound(best_runs, incumbent, by_quality), incumbent);
  }

  // Keep the best few that reached different maxima.
  const auto repeats =
      std::unique(best_runs.begin(), best_runs.end(), [](const Solution& a, const Solution& b) {
        return std::abs(a.penalized_likelihood - b.penalized_likelihood) < 1e-4;
      });
  best_runs.resize(std::min<Index>(repeats - best_runs.begin(), 1 + rounds / 4));

  // Improve each by split-merge moves, and take the best.
  const bool is_costly = chooses_family(options_) && pass_work(problem_.rows, type, count) > 5e8;
  const int patience = is_costly ? 2 : 5 + rounds / 3;
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(best_runs), [&](Index index) {
    Rng rng(seed, index);
    best_runs[index] = improve_by_moves(problem_, std::move(best_runs[index]), patience, rng);
  });
  // The rank comes last, since more factors could hide two clusters in one component.
  return choose_rank(*std::ranges::min_element(best_runs, by_quality), true);
}

std::vector<Solution> Search::short_runs(const std::vector<Start>& starts, Covariance type,
                                         Index count) {
  std::vector<Solution> solutions(starts.size());
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(starts), [&](Index index) {
    Rng rng(seed, index);
    if (clock_.is_out_of_time()) return;
    try {
      solutions[index] = settle(resized(problem_, starts[index](rng), count, rng));
    } catch (const OutOfTime&) {
      solutions[index] = {};
    }
  });
  std::erase_if(solutions, [](const Solution& each) { return each.model.count() == 0; });
  if (solutions.empty()) {
    solutions.push_back(settle(kmeans_start(plain_metric(type), type, count)(rng_)));
  }
  std::ranges::stable_sort(solutions, std::bind_front(&Search::is_better, this));
  return solutions;
}

Solution Search::improve_by_moves(const Problem& problem, Solution solution, int patience,
                                  Rng& rng) {
  if (options_.iterations == 0 || clock_.is_out_of_time()) return solution;
  if ((chooses_family(options_) && choose_tails(problem, solution.model)) || !solution.converged) {
    solution = run_em_with_reseeding(problem, std::move(solution.model), search_plan());
  }
  const EmRunner em = [&](Gaussians proposal, double to_beat) {
    EmPlan plan = search_plan();
    plan.to_beat = to_beat;
    if (clock_.is_out_of_time()) return Solution();
    return run_counted_em(problem, std::move(proposal), plan);
  };
  const double least_gain = chooses_family(options_) ? 10 * search_plan().tolerance : 1e-4;
  return split_and_merge(problem, std::move(solution), patience, em, rng, least_gain);
}

Solution Search::solve_once(Covariance type, Index count, const Solution& incumbent) {
  if (incumbent.model.count() > 0 && type == Covariance::factor) rank_ = incumbent.model.rank();
  if (count == 1) {
    const Gaussians normal = standard_normals(type, 1, problem_.rows.columns());
    Gaussians start = em_step(problem_, normal, Accuracy::exact).next;
    if (type == Covariance::factor) start = with_rank(std::move(start), rank_, rng_);
    if (chooses_family(options_)) start = settle(std::move(start)).model;
    return choose_rank(run_em_with_reseeding(problem_, std::move(start), search_plan()), true);
  }
  if (options_.method == FitMethod::automatic) {
    return solve_from_many_starts(type, count, incumbent);
  }
  const Metric metric = plain_metric(type);
  const Start start = options_.method == FitMethod::moments ? moment_start(type, count)
                                                            : kmeans_start(metric, type, count);
  Gaussians model = resized(problem_, start(rng_), count, rng_);
  // A start that has nothing to be compared with goes straight to the last run of EM.
  const bool is_only_start = options_.restarts == 1 && options_.components > 0 &&
                             options_.covariances.size() == 1 &&
                             (type != Covariance::factor || options_.rank > 0);
  return is_only_start
             ? Solution{std::move(model)}
             : choose_rank(run_em_with_reseeding(problem_, std::move(model), search_plan()), true);
}

Solution Search::solve(Covariance type, Index count, const Solution& incumbent) {
  Solution best = solve_once(type, count, incumbent);
  for (int restart = 1; restart < options_.restarts && count > 1 && !clock_.has_ended();
       ++restart) {
    Solution other = solve_once(type, count, {});
    if (is_better(other, best)) best = std::move(other);
  }
  return best;
}

// Runs jobs side by side where that keeps the threads busier than their own passes would.
void Search::run_jobs(Index count, const std::function<void(Index)>& job) const {
  const Rows& rows = problem_.rows;
  const Index threads = thread_count();
  const bool fetches_minibatches = options_.moments.batch > 0;
  const bool may_overlap = rows.allows_concurrent_passes() &&
                           (!fetches_minibatches || source_.allows_concurrent_fetches());
  if (may_overlap && (count >= 8 * threads || rows.count() * rows.columns() < 25'000 * threads)) {
    return parallel_for(count, [&](Index index, int /*worker*/) { job(index); });
  }
  for (Index index = 0; index < count; ++index) job(index);
}

EmPlan Search::search_plan() const {
  // What tells two mixtures apart grows with the columns, and so may what is left to gain.
  const double usual = chooses_family(options_)
                           ? 1e-4 * std::max(1.0, static_cast<double>(source_.columns()) / 4)
                           : 1e-4;
  return {.iterations = std::min(options_.iterations, 100),
          .tolerance = std::max(options_.tolerance.value_or(0), usual)};
}

EmPlan Search::short_run_plan(Covariance type, Index count) const {
  EmPlan plan = search_plan();
  const int rounds = rounds_for(problem_.rows, type, count);
  plan.iterations = std::min(plan.iterations, 20 * rounds);
  return plan;
}

Solution Search::run_counted_em(const Problem& problem, Gaussians start, EmPlan plan) {
  if (!plan.on_iteration)
    plan.on_iteration = [this](int /*done*/, double /*value*/) { clock_.tick(); };
  if (!plan.should_stop) plan.should_stop = [this] { return clock_.is_out_of_time(); };
  const auto began = std::chrono::steady_clock::now();
  Solution solution = run_em(problem, std::move(start), plan);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  clock_.add_run(solution.iterations, taken.count());
  return solution;
}

Solution Search::run_em_with_reseeding(const Problem& problem, Gaussians start,
                                       const EmPlan& plan) {
  constexpr int most_reseedings = 3;
  const Index count = start.count();
  Solution solution = run_counted_em(problem, std::move(start), plan);
  for (int attempt = 0; attempt < most_reseedings && solution.model.count() < count; ++attempt) {
    Rng rng(options_.seed, 2 + attempt);
    Gaussians regrown = resized({problem_.rows, problem.limits}, solution.model, count, rng);
    solution = run_counted_em(problem, std::move(regrown), plan);
    solution.reseeded = true;
  }
  return solution;
}

}  // namespace polyad::mixture
