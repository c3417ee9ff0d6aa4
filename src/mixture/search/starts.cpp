// Where the search starts from.
#include <algorithm>

#include "mixture/moments/moment_start.hpp"
#include "mixture/search/search.hpp"

namespace polyad::mixture {

const Spectrum& Search::spectrum() {
  if (!spectrum_) spectrum_ = std::make_unique<Spectrum>(problem_);
  return *spectrum_;
}

Search::Start Search::kmeans_start(Metric metric, Covariance type, Index count) {
  const Index size = problem_.rows.columns();
  std::shared_ptr<const KMeans>& kmeans = kmeans_[metric];
  if (!kmeans || metric == Metric::principal) {
    kmeans = std::make_shared<const KMeans>(
        problem_.rows, metric == Metric::whitened    ? spectrum().whitening_metric()
                       : metric == Metric::principal ? spectrum().principal_metric(count)
                       : metric == Metric::own_units ? Matrix(1, size, problem_.limits.sizes)
                                                     : Matrix(1, size, 1.0));
  }
  return [this, kmeans, type, count, size](Rng& rng) {
    return estimate(problem_, standard_normals(type, count, size), kmeans->cluster(count, rng));
  };
}

Search::Start Search::moment_start(Covariance type, Index count) {
  MomentPlan plan{.type = type, .count = count, .options = options_.moments, .source = source_};
  MomentStartOptions& chosen = plan.options;
  if (chosen.augmentation == 0) {
    chosen.augmentation = (chosen.order >= 4 ? 1.4 : 1) * spectrum().mean_length(count);
  }
  if (chosen.iterations == 0) chosen.iterations = chosen.batch > 0 ? 2000 : 150;
  if (options_.iterations == 0) plan.least_variance = 1e-3;
  plan.on_step = [this] { tick(); };
  return [this, plan](Rng& rng) { return fit_moments(problem_, plan, rng); };
}

Search::Start Search::by_way_of(Start simpler, Covariance type, int patience) {
  return [this, simpler = std::move(simpler), type, patience](Rng& rng) {
    Gaussians model = simpler(rng);
    const bool is_round = model.type == Covariance::spherical;
    const Problem problem{problem_.rows, is_round ? round_limits_ : problem_.limits};
    constrain(model, problem.limits);
    const EmPlan plan = heat_plan(model.type, model.count());
    Solution solution = climb(problem, std::move(model), plan);
    if (patience > 0) solution = improve(problem, std::move(solution), patience, rng);
    model = with_type(std::move(solution.model), type);
    constrain(model, problem_.limits);
    return model;
  };
}

// With many parameters to a component, EM soon fits whatever rows it began with and stops moving.
// So some starts first settle under a simpler type.
std::vector<Search::Start> Search::starts(Covariance type, Index count, int rounds) {
  const Index size = problem_.rows.columns();
  const bool has_axes = spectrum().known();
  const Metric plain = plain_metric(type);
  const Metric reduced = has_axes && 2 * count <= size ? Metric::principal : Metric::standard;
  std::vector<Start> result;
  for (int round = 0; round < rounds; ++round) {
    // Moments cannot tell apart more means than there are columns.
    if (round % 8 == 0 && count <= size) {
      const Start moments = moment_start(Covariance::diagonal, count);
      result.push_back(type == Covariance::diagonal
                           ? moments
                           : by_way_of(moments, type, is_dense(type) ? 2 : 0));
    }
    result.push_back(kmeans_start(plain, type, count));
    if (type == Covariance::diagonal) {
      result.push_back(by_way_of(kmeans_start(reduced, Covariance::spherical, count), type));
    }
    if (!is_dense(type) || !has_axes) continue;
    const Metric metric = round % 2 == 0 ? Metric::whitened : reduced;
    result.push_back(kmeans_start(metric, type, count));
    if (type == Covariance::full) {
      const Metric other = round % 2 == 0 ? reduced : Metric::whitened;
      result.push_back(by_way_of(kmeans_start(other, Covariance::tied, count), type));
    }
  }
  return result;
}

}  // namespace polyad::mixture
