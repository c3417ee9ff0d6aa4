#include "mixture/search/search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "mixture/search/moves.hpp"
#include "mixture/search/split_merge.hpp"
#include "polyad/runtime.hpp"

namespace polyad::mixture {
namespace {

// How many rounds of starts are tried. A small table gets many, since they cost little there and it
// has many local maxima. The number depends on sizes alone, never on a clock, so that results
// repeat.
int rounds_for(const Rows& rows, Covariance type, Index count) {
  constexpr double budget = 4e7;
  constexpr double most = 16;
  const auto size = static_cast<double>(rows.columns());
  const double per_row = 30 + (is_dense(type) ? size * size : 4 * size);
  const double per_component = 2e4 + (is_dense(type) ? 20 * size * size * size : 0);
  const double pass =
      static_cast<double>(count) * (static_cast<double>(rows.count()) * per_row + per_component);
  return static_cast<int>(std::clamp(budget / pass, 1.0, most));
}

// A solution that has lost a component is worse than any that has not.
bool is_better(const Solution& first, const Solution& second) {
  return std::pair(first.model.count(), first.penalized_likelihood) >
         std::pair(second.model.count(), second.penalized_likelihood);
}

}  // namespace

Search::Search(const Problem& problem, const Source& source, const FitOptions& options)
    : problem_(problem),
      source_(source),
      options_(options),
      rng_(options.seed, 1),
      spherical_limits_(problem.limits) {
  std::ranges::fill(spherical_limits_.relative_variances, 1.0);
}

Solution Search::solve_from_many_starts(Covariance type, Index count, const Solution& incumbent) {
  int rounds = rounds_for(problem_.rows, type, count);
  // A choice by BIC searches several counts, so each gets fewer rounds.
  if (options_.components == 0) rounds = (rounds + 2) / 3;

  // Give every start a short run of EM.
  std::vector<Solution> best_runs = short_runs(starts(type, count, rounds), count);
  if (incumbent.model.count() == count) {
    best_runs.insert(std::ranges::upper_bound(best_runs, incumbent, is_better), incumbent);
  }

  // Keep the best few that reached different maxima.
  const auto repeats =
      std::unique(best_runs.begin(), best_runs.end(), [](const Solution& a, const Solution& b) {
        return std::abs(a.penalized_likelihood - b.penalized_likelihood) < 1e-4;
      });
  best_runs.resize(std::min<Index>(repeats - best_runs.begin(), 1 + rounds / 4));

  // Improve each by split-merge moves, and take the best.
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(best_runs), [&](Index index) {
    Rng rng(seed, index);
    best_runs[index] = improve_by_moves(problem_, std::move(best_runs[index]), 5 + rounds / 3, rng);
  });
  return *std::ranges::min_element(best_runs, is_better);
}

std::vector<Solution> Search::short_runs(const std::vector<Start>& starts, Index count) {
  std::vector<Solution> solutions(starts.size());
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(starts), [&](Index index) {
    Rng rng(seed, index);
    Gaussians start = resized(problem_, starts[index](rng), count, rng);
    const EmPlan plan = short_run_plan(start.type, count);
    solutions[index] = run_em_with_reseeding(problem_, std::move(start), plan);
  });
  std::ranges::stable_sort(solutions, is_better);
  return solutions;
}

Solution Search::improve_by_moves(const Problem& problem, Solution solution, int patience,
                                  Rng& rng) {
  if (options_.iterations == 0) return solution;
  if (!solution.converged) {
    solution = run_em_with_reseeding(problem, std::move(solution.model), search_plan());
  }
  const EmRunner em = [&](Gaussians proposal, double to_beat) {
    EmPlan plan = search_plan();
    plan.to_beat = to_beat;
    plan.on_iteration = [this](int /*done*/, double /*value*/) { report_step(); };
    return run_counted_em(problem, std::move(proposal), plan);
  };
  return split_and_merge(problem, std::move(solution), patience, em, rng);
}

Solution Search::solve_once(Covariance type, Index count, const Solution& incumbent) {
  if (count == 1) {
    const Gaussians normal = standard_normals(type, 1, problem_.rows.columns());
    return run_em_with_reseeding(problem_, em_step(problem_, normal, Accuracy::exact).next,
                                 search_plan());
  }
  if (options_.method == FitMethod::automatic) {
    return solve_from_many_starts(type, count, incumbent);
  }
  const Metric metric = plain_metric(type);
  const Start start = options_.method == FitMethod::moments ? moment_start(type, count)
                                                            : kmeans_start(metric, type, count);
  Gaussians model = resized(problem_, start(rng_), count, rng_);
  // A start that has nothing to be compared with goes straight to the last run of EM.
  const bool is_only_start =
      options_.restarts == 1 && options_.components > 0 && options_.covariances.size() == 1;
  return is_only_start ? Solution{std::move(model)}
                       : run_em_with_reseeding(problem_, std::move(model), search_plan());
}

Solution Search::solve(Covariance type, Index count, const Solution& incumbent) {
  Solution best = solve_once(type, count, incumbent);
  for (int restart = 1; restart < options_.restarts && count > 1; ++restart) {
    Solution other = solve_once(type, count, {});
    if (is_better(other, best)) best = std::move(other);
  }
  return best;
}

Solution Search::solve_from(const Solution& neighbour, Index count) {
  const Covariance type = neighbour.model.type;
  if (options_.method != FitMethod::automatic) return solve(type, count);
  std::vector<Start> some{[&](Rng& /*rng*/) { return neighbour.model; }};
  if (count > neighbour.model.count()) {
    const Metric plain = plain_metric(type);
    some.push_back(kmeans_start(plain, type, count));
    const int rounds = rounds_for(problem_.rows, type, count);
    for (int round = 0; round < rounds / 4 && is_dense(type) && spectrum().known(); ++round) {
      some.push_back(kmeans_start(Metric::whitened, type, count));
    }
  }
  return short_runs(some, count).front();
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

void Search::announce(std::string stage, std::string detail) {
  if (stage != stage_) steps_ = 0;
  stage_ = std::move(stage);
  detail_ = std::move(detail);
}

void Search::report(Index done, Index total, const std::string& detail) const {
  if (options_.progress) options_.progress({stage_, done, total, detail});
}

void Search::report_step() {
  if (std::this_thread::get_id() == owner_) report(++steps_, 0, detail_);
}

EmPlan Search::search_plan() const {
  return {.iterations = std::min(options_.iterations, 100),
          .tolerance = std::max(options_.tolerance.value_or(0), 1e-4)};
}

EmPlan Search::short_run_plan(Covariance type, Index count) const {
  EmPlan plan = search_plan();
  const int rounds = rounds_for(problem_.rows, type, count);
  plan.iterations = std::min(plan.iterations, 20 * rounds);
  return plan;
}

Solution Search::run_counted_em(const Problem& problem, Gaussians start, const EmPlan& plan) {
  const auto began = std::chrono::steady_clock::now();
  Solution solution = run_em(problem, std::move(start), plan);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  const std::lock_guard lock(mutex_);
  em_iterations_ += solution.iterations;
  em_seconds_ += taken.count();
  return solution;
}

Solution Search::run_em_with_reseeding(const Problem& problem, Gaussians start, EmPlan plan) {
  constexpr int most_reseedings = 3;
  if (!plan.on_iteration) {
    plan.on_iteration = [this](int /*done*/, double /*value*/) { report_step(); };
  }
  const Index count = start.count();
  Solution solution = run_counted_em(problem, std::move(start), plan);
  for (int attempt = 0; attempt < most_reseedings && solution.model.count() < count; ++attempt) {
    Rng rng(options_.seed, 2 + attempt);
    Gaussians regrown = resized({problem_.rows, problem.limits}, solution.model, count, rng);
    solution = run_counted_em(problem, std::move(regrown), plan);
    const std::lock_guard lock(mutex_);
    ++reseeded_;
  }
  return solution;
}

}  // namespace polyad::mixture
