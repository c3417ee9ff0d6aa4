// Fits that take a short run of EM or two, and no split-merge moves.
#include <algorithm>
#include <utility>

#include "mixture/family/factors.hpp"
#include "mixture/family/tails.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/search/search.hpp"

namespace polyad::mixture {

Solution Search::settle(Gaussians start) {
  const EmPlan plan = short_run_plan(start.type, start.count());
  if (!chooses_family(options_)) return run_em_with_reseeding(problem_, std::move(start), plan);
  start.degrees = safe_degrees(start.degrees, start, problem_.row_count());
  EmPlan first_steps = plan;
  first_steps.iterations = std::min(plan.iterations, 6);
  Solution solution = run_em_with_reseeding(problem_, std::move(start), first_steps);
  if (!choose_tails(problem_, solution.model) && solution.converged) return solution;
  return run_em_with_reseeding(problem_, std::move(solution.model), plan);
}

Solution Search::choose_rank(Solution solution, bool may_rise) {
  if (solution.model.type != Covariance::factor || options_.rank > 0 || options_.iterations == 0) {
    return solution;
  }
  const Index most =
      std::min(most_rank(source_.columns()),
               std::max<Index>(1, problem_.rows.count() / solution.model.count() / 4));
  while (!clock_.is_out_of_time()) {
    const Index rank = solution.model.rank();
    Solution other = solution;
    if (may_rise && rank < most && rank_by_bic(other.model, problem_.row_count()) == rank) {
      other = settle(with_rank(std::move(other.model), std::min(most, 2 * rank), rng_));
    }
    const Index useful = rank_by_bic(other.model, problem_.row_count());
    may_rise = may_rise && useful == other.model.rank();
    if (useful < other.model.rank())
      other = settle(with_rank(std::move(other.model), useful, rng_));
    if (other.model.rank() == rank || !is_better(other, solution)) break;
    solution = std::move(other);
  }
  return solution;
}

Solution Search::solve_from(const Solution& neighbour, Index count) {
  const Covariance type = neighbour.model.type;
  if (options_.method != FitMethod::automatic) return solve(type, count);
  if (type == Covariance::factor) rank_ = neighbour.model.rank();
  std::vector<Start> some{[&](Rng& /*rng*/) { return neighbour.model; }};
  if (count > neighbour.model.count()) {
    const Metric plain = plain_metric(type);
    some.push_back(kmeans_start(plain, type, count));
    const int rounds = rounds_for(problem_.rows, type, count);
    for (int round = 0; round < rounds / 4 && is_dense(type) && spectrum().known(); ++round) {
      some.push_back(kmeans_start(Metric::whitened, type, count));
    }
  }
  return choose_rank(short_runs(some, type, count).front(), false);
}

Solution Search::probe(Covariance type, Index count) {
  return choose_rank(
      short_runs({kmeans_start(plain_metric(type), type, count)}, type, count).front(), false);
}

Solution Search::probe_with_pooled_sizes(Covariance type, Index count, int starts) {
  const Start start = [kmeans = kmeans_start(plain_metric(type), type, count)](Rng& rng) {
    Gaussians model = kmeans(rng);
    model.pools_sizes = true;
    return model;
  };
  return short_runs(std::vector(starts, start), type, count).front();
}

Solution Search::solve_as(const Solution& other, Covariance type) {
  Gaussians start = with_type(other.model, type);
  if (type == Covariance::factor) start = with_rank(std::move(start), rank_, rng_);
  constrain(start, problem_.limits);
  return choose_rank(settle(std::move(start)), false);
}

Solution Search::solve_from_labels(const RowLabels& labels, const Gaussians& like) {
  Gaussians model = estimate_from_labels(
      problem_, standard_normals(like.type, like.count(), like.dimensions()), labels);
  model.degrees = like.degrees;
  if (like.rank() > 0) {
    model = with_rank(std::move(model), like.rank(), rng_);
    // The labels stay while the loadings find their directions.
    for (int step = 0; step < 3 && model.count() == like.count(); ++step) {
      model = estimate_from_labels(problem_, model, labels);
    }
  }
  return settle(std::move(model));
}

}  // namespace polyad::mixture
