// Looking for the likeliest mixture of a given type and count.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "mixture/search/kmeans.hpp"
#include "mixture/search/moves.hpp"
#include "mixture/search/spectrum.hpp"

namespace polyad::mixture {

class Search {
 public:
  /// The problem's rows are a sample of the source, in both precisions. All must outlive this.
  Search(const Problem& problem, const Source& source, const FitOptions& options);

  /// The options' method, from scratch, as often as they ask. A rival competes with its starts.
  Solution solve(Covariance type, Index count, const Solution& rival = {});
  /// A far cheaper answer, from a solution with another count.
  Solution adapt(const Solution& neighbour, Index count);
  /// EM that keeps the tally, and replaces lost components by splitting others.
  Solution climb(const Problem& problem, Gaussians start, EmPlan plan);

  /// Names the stage that progress reports are about.
  void announce(std::string stage, std::string detail = {});
  void report(Index done, Index total, const std::string& detail = {}) const;

  Index em_iterations() const { return em_iterations_; }
  double em_seconds() const { return em_seconds_; }
  Index reseeded() const { return reseeded_; }

 private:
  /// Makes a mixture to run EM from. Several run at once, each with its own generator.
  using Start = std::function<Gaussians(Rng&)>;
  enum class Metric { standard, own_units, whitened, principal };

  Solution solve_once(Covariance type, Index count, const Solution& rival);
  Solution search_widely(Covariance type, Index count, const Solution& rival);
  std::vector<Start> starts(Covariance type, Index count, int rounds);
  /// The solutions from these starts, the best first.
  std::vector<Solution> race(const std::vector<Start>& starts, Index count);
  Solution improve(const Problem& problem, Solution solution, int patience, Rng& rng);

  static Metric plain_metric(Covariance type) {
    return type == Covariance::spherical ? Metric::own_units : Metric::standard;
  }
  Start kmeans_start(Metric metric, Covariance type, Index count);
  Start moment_start(Covariance type, Index count);
  /// Runs EM with the start's own, simpler type, and then changes to `type`.
  Start by_way_of(Start simpler, Covariance type, int patience = 0);
  const Spectrum& spectrum();
  Solution tallied_em(const Problem& problem, Gaussians start, const EmPlan& plan);
  /// A heat is shorter, and only ranks the starts.
  EmPlan search_plan() const;
  EmPlan heat_plan(Covariance type, Index count) const;
  void run_jobs(Index count, const std::function<void(Index)>& job) const;
  void tick();

  const Problem& problem_;
  const Source& source_;
  const FitOptions& options_;
  Rng rng_;
  /// Under these, a spherical model has equal variances in standard units, whatever the data's own.
  Limits round_limits_;
  std::unique_ptr<Spectrum> spectrum_;
  std::map<Metric, std::shared_ptr<const KMeans>> kmeans_;
  std::string stage_;
  std::string detail_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;  // Guards the tally.
  Index em_iterations_ = 0;
  double em_seconds_ = 0;
  Index reseeded_ = 0;
  Index ticks_ = 0;
};

}  // namespace polyad::mixture
