#include "mixture/search/search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "polyad/runtime.hpp"

namespace polyad::mixture {
namespace {

// How many times over the starts are tried: often on a small table, where it costs little and
// local maxima abound. It depends on sizes alone, never on a clock, so that results repeat.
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

bool is_better(const Solution& first, const Solution& second) {
  return std::pair(first.model.count(), first.merit) >
         std::pair(second.model.count(), second.merit);
}

}  // namespace

Search::Search(const Problem& problem, const Source& source, const FitOptions& options)
    : problem_(problem),
      source_(source),
      options_(options),
      rng_(options.seed, 1),
      round_limits_(problem.limits) {
  std::ranges::fill(round_limits_.sizes, 1.0);
}

// Runs jobs side by side where that keeps the threads busier than their own passes would, unless
// they talk to other ranks.
void Search::run_jobs(Index count, const std::function<void(Index)>& job) const {
  const Rows& rows = problem_.rows;
  const Index threads = thread_count();
  const bool is_collective =
      rows.ranks().size() > 1 || (options_.moments.batch > 0 && source_.ranks().size() > 1);
  if (!is_collective &&
      (count >= 8 * threads || rows.count() * rows.columns() < 25'000 * threads)) {
    return parallel_for(count, [&](Index index, int /*worker*/) { job(index); });
  }
  for (Index index = 0; index < count; ++index) job(index);
}

void Search::announce(std::string stage, std::string detail) {
  if (stage != stage_) ticks_ = 0;
  stage_ = std::move(stage);
  detail_ = std::move(detail);
}

void Search::report(Index done, Index total, const std::string& detail) const {
  if (options_.progress) options_.progress({stage_, done, total, detail});
}

void Search::tick() {
  if (std::this_thread::get_id() == owner_) report(++ticks_, 0, detail_);
}

EmPlan Search::search_plan() const {
  return {.iterations = std::min(options_.iterations, 100),
          .tolerance = std::max(options_.tolerance.value_or(0), 1e-4)};
}

EmPlan Search::heat_plan(Covariance type, Index count) const {
  EmPlan plan = search_plan();
  const int rounds = rounds_for(problem_.rows, type, count);
  plan.iterations = std::min(plan.iterations, 20 * rounds);
  return plan;
}

Solution Search::tallied_em(const Problem& problem, Gaussians start, const EmPlan& plan) {
  const auto began = std::chrono::steady_clock::now();
  Solution solution = run_em(problem, std::move(start), plan);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  const std::lock_guard lock(mutex_);
  em_iterations_ += solution.iterations;
  em_seconds_ += taken.count();
  return solution;
}

Solution Search::climb(const Problem& problem, Gaussians start, EmPlan plan) {
  constexpr int most_repairs = 3;
  if (!plan.on_iteration) plan.on_iteration = [this](int /*done*/, double /*value*/) { tick(); };
  const Index count = start.count();
  Solution solution = tallied_em(problem, std::move(start), plan);
  for (int repair = 0; repair < most_repairs && solution.model.count() < count; ++repair) {
    Rng rng(options_.seed, 2 + repair);
    Gaussians regrown = resized({problem_.rows, problem.limits}, solution.model, count, rng);
    solution = tallied_em(problem, std::move(regrown), plan);
    const std::lock_guard lock(mutex_);
    ++reseeded_;
  }
  return solution;
}

std::vector<Solution> Search::race(const std::vector<Start>& starts, Index count) {
  std::vector<Solution> solutions(starts.size());
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(starts), [&](Index index) {
    Rng rng(seed, index);
    Gaussians start = resized(problem_, starts[index](rng), count, rng);
    const EmPlan plan = heat_plan(start.type, count);
    solutions[index] = climb(problem_, std::move(start), plan);
  });
  std::ranges::stable_sort(solutions, is_better);
  return solutions;
}

Solution Search::improve(const Problem& problem, Solution solution, int patience, Rng& rng) {
  if (options_.iterations == 0) return solution;
  if (!solution.converged) solution = climb(problem, std::move(solution.model), search_plan());
  const Judge judge = [&](Gaussians proposal, double rival) {
    EmPlan plan = search_plan();
    plan.rival = rival;
    plan.on_iteration = [this](int /*done*/, double /*value*/) { tick(); };
    return tallied_em(problem, std::move(proposal), plan);
  };
  return split_and_merge(problem, std::move(solution), patience, judge, rng);
}

Solution Search::search_widely(Covariance type, Index count, const Solution& rival) {
  int rounds = rounds_for(problem_.rows, type, count);
  // A choice by BIC searches several counts, so each gets fewer rounds.
  if (options_.components == 0) rounds = (rounds + 2) / 3;
  std::vector<Solution> finalists = race(starts(type, count, rounds), count);
  if (rival.model.count() == count) {
    finalists.insert(std::ranges::upper_bound(finalists, rival, is_better), rival);
  }
  const auto repeats = std::unique(
      finalists.begin(), finalists.end(),
      [](const Solution& a, const Solution& b) { return std::abs(a.merit - b.merit) < 1e-4; });
  finalists.resize(std::min<Index>(repeats - finalists.begin(), 1 + rounds / 4));
  const std::uint64_t seed = rng_.bits();
  run_jobs(std::ssize(finalists), [&](Index index) {
    Rng rng(seed, index);
    finalists[index] = improve(problem_, std::move(finalists[index]), 5 + rounds / 3, rng);
  });
  return *std::ranges::min_element(finalists, is_better);
}

Solution Search::solve_once(Covariance type, Index count, const Solution& rival) {
  if (count == 1) {
    const Gaussians normal = standard_normals(type, 1, problem_.rows.columns());
    return climb(problem_, em_step(problem_, normal, Accuracy::exact).next, search_plan());
  }
  if (options_.method == FitMethod::automatic) return search_widely(type, count, rival);
  const Metric metric = plain_metric(type);
  const Start start = options_.method == FitMethod::moments ? moment_start(type, count)
                                                            : kmeans_start(metric, type, count);
  Gaussians model = resized(problem_, start(rng_), count, rng_);
  // A start that has nothing to be compared with goes straight to the last run of EM.
  const bool is_alone =
      options_.restarts == 1 && options_.components > 0 && options_.covariances.size() == 1;
  return is_alone ? Solution{std::move(model)} : climb(problem_, std::move(model), search_plan());
}

Solution Search::solve(Covariance type, Index count, const Solution& rival) {
  Solution best = solve_once(type, count, rival);
  for (int restart = 1; restart < options_.restarts && count > 1; ++restart) {
    Solution other = solve_once(type, count, {});
    if (is_better(other, best)) best = std::move(other);
  }
  return best;
}

Solution Search::adapt(const Solution& neighbour, Index count) {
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
  return race(some, count).front();
}

}  // namespace polyad::mixture
