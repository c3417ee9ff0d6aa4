// The mixtures that the search runs EM from: those of moments, of k-means, and of simpler types.
#include <algorithm>

#include "mixture/family/factors.hpp"
#include "mixture/family/tails.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/moments/moment_start.hpp"
#include "mixture/search/search.hpp"

namespace polyad::mixture {

// If each component has many parameters, EM overfits the rows that it began with, and stops moving.
// So some starts are first fitted with a simpler type.
std::vector<Search::Start> Search::starts(Covariance type, Index count, int rounds) {
  const Index size = problem_.rows.columns();
  const bool has_spectrum = spectrum().known();
  const Metric plain = plain_metric(type);
  const Metric reduced = has_spectrum && 2 * count <= size ? Metric::principal : Metric::standard;
  std::vector<Start> result;
  for (int round = 0; round < rounds; ++round) {
    // Moments cannot tell apart more means than there are columns.
    if (round % 8 == 0 && count <= size) {
      const Start moments = moment_start(Covariance::diagonal, count);
      result.push_back(type == Covariance::diagonal
                           ? moments
                           : via_simpler_type(moments, type, is_dense(type) ? 2 : 0));
    }
    result.push_back(kmeans_start(plain, type, count));
    if (type == Covariance::diagonal) {
      result.push_back(via_simpler_type(kmeans_start(reduced, Covariance::spherical, count), type));
    }
    if (type == Covariance::factor) {
      result.push_back(kmeans_start(round % 2 == 0 ? Metric::own_units : reduced, type, count));
    }
    if (type == Covariance::full && round == 0 && size >= 20 && !chooses_family(options_)) {
      result.push_back(via_simpler_type(kmeans_start(reduced, Covariance::factor, count), type, 2));
    }
    if (!is_dense(type) || !has_spectrum) continue;
    const Metric metric = round % 2 == 0 ? Metric::whitened : reduced;
    result.push_back(kmeans_start(metric, type, count));
    if (type == Covariance::full) {
      const Metric other = round % 2 == 0 ? reduced : Metric::whitened;
      result.push_back(via_simpler_type(kmeans_start(other, Covariance::tied, count), type));
    }
  }
  return result;
}

const Spectrum& Search::spectrum() {
  if (!spectrum_) spectrum_ = std::make_unique<Spectrum>(problem_);
  return *spectrum_;
}

Search::Start Search::kmeans_start(Metric metric, Covariance type, Index count) {
  const Index size = problem_.rows.columns();
  std::shared_ptr<const KMeans>& kmeans = kmeans_[metric];
  // The principal metric depends on the count, so it cannot be reused.
  if (!kmeans || metric == Metric::principal) {
    kmeans = std::make_shared<const KMeans>(
        problem_.rows, metric == Metric::whitened    ? spectrum().whitening_metric()
                       : metric == Metric::principal ? spectrum().principal_metric(count)
                       : metric == Metric::own_units
                           ? Matrix(1, size, problem_.limits.relative_variances)
                           : standard_metric(problem_.limits));
  }
  return [this, kmeans, type, count, size](Rng& rng) {
    const RowLabels labels = kmeans->cluster(count, rng);
    Gaussians model = estimate_from_labels(problem_, standard_normals(type, count, size), labels);
    if (type == Covariance::factor) model = with_rank(std::move(model), rank_, rng);
    // Heavy tails keep stray rows from pulling at the components in the first steps.
    if (chooses_family(options_)) model.degrees = safe_degrees(8, model, problem_.row_count());
    return model;
  };
}

Search::Start Search::moment_start(Covariance type, Index count) {
  MomentPlan plan{.type = type == Covariance::factor ? Covariance::diagonal : type,
                  .count = count,
                  .options = options_.moments,
                  .source = source_};
  MomentStartOptions& chosen = plan.options;
  if (chosen.augmentation == 0) {
    chosen.augmentation = (chosen.order >= 4 ? 1.4 : 1) * spectrum().mean_length(count);
  }
  if (chosen.iterations == 0) chosen.iterations = chosen.batch > 0 ? 2000 : 150;
  // If no EM follows, the variances should stay close to what the moments gave.
  if (options_.iterations == 0) plan.least_variance = 1e-3;
  plan.on_step = [this] {
    clock_.tick();
    if (is_automatic() && clock_.is_out_of_time()) throw OutOfTime();
  };
  return [this, plan, type](Rng& rng) {
    Gaussians model = fit_moments(problem_, plan, rng);
    return type == Covariance::factor ? with_rank(with_type(std::move(model), type), rank_, rng)
                                      : model;
  };
}

Search::Start Search::via_simpler_type(Start simpler, Covariance type, int patience) {
  return [this, simpler = std::move(simpler), type, patience](Rng& rng) {
    Gaussians model = simpler(rng);
    const bool is_spherical = model.type == Covariance::spherical;
    const Problem problem{problem_.rows, is_spherical ? spherical_limits_ : problem_.limits};
    constrain(model, problem.limits);
    const EmPlan plan = short_run_plan(model.type, model.count());
    Solution solution = run_em_with_reseeding(problem, std::move(model), plan);
    if (patience > 0) solution = improve_by_moves(problem, std::move(solution), patience, rng);
    model = with_type(std::move(solution.model), type);
    if (type == Covariance::factor) model = with_rank(std::move(model), rank_, rng);
    constrain(model, problem_.limits);
    return model;
  };
}

}  // namespace polyad::mixture
