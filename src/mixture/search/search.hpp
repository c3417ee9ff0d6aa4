// Looking for the likeliest mixture of a given type and count.
//
// EM finds only the local maximum that its start leads to. So the search gives many starts a short
// run each, and improves the best of those by split-merge moves. starts.cpp makes the starts,
// and cheap_fits.cpp has the fits from one or two of them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "mixture/em.hpp"
#include "mixture/search/clock.hpp"
#include "mixture/search/kmeans.hpp"
#include "mixture/search/spectrum.hpp"

namespace polyad::mixture {

/// About how many operations a pass of EM takes.
double pass_work(const Rows& rows, Covariance type, Index count);
/// How many rounds of starts are tried.
int rounds_for(const Rows& rows, Covariance type, Index count);
/// Beyond this, factors would have as many parameters as a full covariance, or cost too much.
Index most_rank(Index columns);
/// The BIC of the penalised likelihood, by which solutions are compared.
double cost_of(const Problem& problem, const Solution& solution);

class Search {
 public:
  /// The problem's rows are a sample of the source, in both f32 and f64. All must outlive this.
  Search(const Problem& problem, const Source& source, const FitOptions& options, FitClock& clock);

  const Problem& problem() const { return problem_; }
  FitClock& clock() const { return clock_; }
  bool is_automatic() const { return options_.method == FitMethod::automatic; }
  double cost(const Solution& solution) const { return cost_of(problem_, solution); }
  bool is_better(const Solution& first, const Solution& second) const;

  /// Runs the options' method from scratch, with their number of restarts. The incumbent is the
  /// best solution that is already known, if any. The automatic method adds it to its own starts.
  Solution solve(Covariance type, Index count, const Solution& incumbent = {});
  /// A far cheaper answer, starting from a solution with another count.
  Solution solve_from(const Solution& neighbour, Index count);
  /// As cheap, from k-means alone.
  Solution probe(Covariance type, Index count);
  /// The same from several starts, for a model that pools its components' sizes.
  Solution probe_with_pooled_sizes(Covariance type, Index count, int starts);
  /// As cheap, from a solution of another type.
  Solution solve_as(const Solution& other, Covariance type);
  /// As cheap, from the labels that a mixture in other units gave the rows. Only its family is
  /// used.
  Solution solve_from_labels(const RowLabels& labels, const Gaussians& like);
  /// A short run of EM. In a fit that chooses its family, the tails are chosen on the way.
  Solution settle(Gaussians start);
  /// Runs EM, and replaces components that lose all their rows by splitting others.
  Solution run_em_with_reseeding(const Problem& problem, Gaussians start, const EmPlan& plan);

 private:
  /// Makes a mixture to run EM from. Several run at once, each with its own generator.
  using Start = std::function<Gaussians(Rng&)>;
  /// The coordinates in which k-means measures distances.
  enum class Metric { standard, own_units, whitened, principal };

  // search.cpp
  Solution solve_from_many_starts(Covariance type, Index count, const Solution& incumbent);
  Solution solve_once(Covariance type, Index count, const Solution& incumbent);
  /// Gives each start a short run of EM. Returns their solutions, the best first.
  std::vector<Solution> short_runs(const std::vector<Start>& starts, Covariance type, Index count);
  Solution improve_by_moves(const Problem& problem, Solution solution, int patience, Rng& rng);
  /// Raises or lowers the rank of factor covariances, while the BIC falls.
  Solution choose_rank(Solution solution, bool may_rise);
  /// run_em(), which also adds to the totals.
  Solution run_counted_em(const Problem& problem, Gaussians start, EmPlan plan);
  /// The search stops EM early, since the last run on all rows will finish the work.
  EmPlan search_plan() const;
  /// A short run stops earlier still, since it only has to tell good starts from bad ones.
  EmPlan short_run_plan(Covariance type, Index count) const;
  void run_jobs(Index count, const std::function<void(Index)>& job) const;

  // starts.cpp
  std::vector<Start> starts(Covariance type, Index count, int rounds);
  Start kmeans_start(Metric metric, Covariance type, Index count);
  Start moment_start(Covariance type, Index count);
  /// Runs EM with the start's own, simpler type, and then changes to `type`. If `patience` is above
  /// 0, it first tries split-merge moves until that many in a row have failed.
  Start via_simpler_type(Start simpler, Covariance type, int patience = 0);
  static Metric plain_metric(Covariance type) {
    return type == Covariance::spherical ? Metric::own_units : Metric::standard;
  }
  const Spectrum& spectrum();

  const Problem& problem_;
  const Source& source_;
  const FitOptions& options_;
  FitClock& clock_;
  Rng rng_;
  Index rank_;  // Of the factor covariances in new starts.
  // The limits, changed so that "spherical" means equal variances in standard units, and not in the
  // data's own.
  Limits spherical_limits_;
  std::unique_ptr<Spectrum> spectrum_;  // Made on first use, as are the next.
  std::map<Metric, std::shared_ptr<const KMeans>> kmeans_;
};

}  // namespace polyad::mixture
