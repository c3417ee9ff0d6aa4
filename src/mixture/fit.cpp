// A fit from end to end: survey the table, search on a sample of it, and finish by EM on all of it.
#include <algorithm>
#include <cmath>

#include "core/watch.hpp"
#include "io/tables/table_data.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/rows/survey.hpp"
#include "mixture/scoring/anomalies.hpp"
#include "mixture/search/selection.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace mixture {
namespace {

// A table of no more distinct rows than this, or than components, is a list of repeated points and
// not of rounded measurements.
constexpr Index few_points = 3;

// A cluster of fewer rows is a few strays, however well its component fits them.
constexpr double stray_rows = 4.5;

Index sample_size(const FitOptions& options, Index columns) {
  if (options.search_rows > 0) return std::max(options.search_rows, options.components);
  return std::max(std::clamp<Index>(2'000'000 / columns, 10'000, 30'000),
                  500 * std::min<Index>(options.components, 1'000'000));
}

class Fitter {
 public:
  Fitter(const Table& table, const Partition& shares, const FitOptions& options)
      : table_(table),
        options_(options),
        weights_(options.row_weights.defined() ? cast(options.row_weights.detach(), DType::f64)
                                               : Tensor()),
        source_{&table, weights_.defined() ? weights_.values<double>() : std::span<const double>(),
                &survey_.scaling, &shares} {
    Rng rng(options.seed);
    survey_ = survey_table(source_, sample_size(options, table.columns()), rng);
    choose_counts();
    choose_types();
    sample_ = Rows::picked(source_, survey_.sample, Precision::both);
    limits_ = options.regularization ? fixed_limits(survey_, *options.regularization)
              : are_points_          ? fixed_limits(survey_, usual_floor)
                                     : automatic_limits(survey_, sample_);
  }

  MixtureFit run() {
    const Problem problem{sample_, limits_};
    Search search(problem, source_, options_);
    Selection selection;
    if (options_.start.defined()) {
      selection.best.model = given_start();
    } else {
      selection = select(search, choices_, sample_.weight());
    }
    const Index count = std::max(options_.components, selection.best.model.count());
    const Index reseeded_before = search.reseeded();
    Solution solution = finish(search, std::move(selection.best.model));
    std::ranges::stable_sort(solution.model.components, std::greater{}, &Component::weight);

    MixtureFit fit = describe(solution);
    fit.em_iterations = search.em_iterations();
    fit.em_seconds = search.em_seconds();
    fit.candidates = in_own_units(std::move(selection.candidates), fit);
    note_data(fit.notes);
    note_result(solution, count, search.reseeded() > reseeded_before, fit.notes);
    return fit;
  }

 private:
  bool is_sampled() const { return sample_.count() < survey_.rows; }

  void choose_counts() {
    const Index asked = options_.components;
    const Index cap =
        options_.most_components > 0 ? options_.most_components : usual_most_components;
    const Index enough = std::min(std::max(asked > 0 ? asked : cap, few_points), survey_.rows) + 1;
    const Index distinct = count_distinct_rows(source_, enough, survey_.sample);
    require(asked <= distinct, "there ", distinct == 1 ? "is" : "are", " only ", distinct,
            distinct == 1 ? " distinct row" : " distinct rows", ", too few for ", asked,
            " components; ask for at most ", distinct);
    are_points_ = distinct <= std::max(asked, few_points) && 2 * distinct <= survey_.rows;
    choices_.fewest = std::max<Index>(asked, 1);
    choices_.most = asked > 0 ? asked : std::min(cap, distinct);
  }

  void choose_types() {
    std::vector<Covariance>& types = choices_.types = options_.covariances;
    if (!types.empty()) return;
    types = {Covariance::full, Covariance::tied, Covariance::diagonal, Covariance::spherical};
    constexpr Index widest_dense = 2000;
    const Index size = table_.columns();
    // With one column, the last two are the same as the first.
    if (size == 1) types.resize(2);
    if (size > 1 && (size >= survey_.rows || size > widest_dense)) std::erase_if(types, is_dense);
  }

  Gaussians given_start() const {
    const Mixture& start = options_.start;
    Gaussians model = to_gaussians(start.weights(), start.means(), start.covariances(),
                                   start.covariance_type(), survey_.scaling);
    if (!options_.covariances.empty()) model = with_type(model, options_.covariances.front());
    constrain(model, limits_);
    return model;
  }

  Solution finish(Search& search, Gaussians model) const {
    const double automatic = std::clamp(1e-10 * static_cast<double>(survey_.rows), 1e-9, 1e-6);
    EmPlan plan{.iterations = options_.iterations,
                .tolerance = options_.tolerance.value_or(automatic),
                .accuracy = Accuracy::exact,
                .accelerate = options_.method != FitMethod::em};
    search.announce("EM");
    plan.on_iteration = [&](int done, double likelihood) {
      search.report(
          done, plan.tolerance > 0 ? 0 : plan.iterations,
          join_text("log-likelihood ", likelihood + log_unit() / survey_.weight, " a row"));
    };
    const Rows all = is_sampled() ? Rows::all(source_, options_.memory) : Rows();
    const Problem problem{is_sampled() ? all : sample_, limits_};
    Solution solution = search.climb(problem, std::move(model), plan);
    // A pass over the whole table also weighs its empty rows, whose density is 1.
    solution.log_likelihood *= problem.rows.weight() / survey_.weight;
    solution.merit *= problem.rows.weight() / survey_.weight;
    return solution;
  }

  // What the log-likelihood gains from standard units to the data's own.
  double log_unit() const {
    double total = 0;
    for (Index c = 0; c < table_.columns(); ++c) {
      total -= survey_.observed[c] * std::log(survey_.scaling.scale[c]);
    }
    return total;
  }

  MixtureFit describe(const Solution& solution) const {
    MixtureFit fit{.mixture = to_mixture(solution.model, survey_.scaling),
                   .rows = survey_.rows,
                   .log_likelihood = solution.log_likelihood * survey_.weight + log_unit(),
                   .converged = solution.converged,
                   .missing_cells = survey_.missing_cells,
                   .search_rows = sample_.count(),
                   .settings = describe_settings(options_)};
    const Index parameters = fit.mixture.free_parameters();
    fit.bic = bic(fit.log_likelihood, parameters, survey_.weight);
    fit.aic = -2 * fit.log_likelihood + 2 * static_cast<double>(parameters);
    fit.notation = table_.notation();
    if (table_.report().has_names) fit.mixture.set_columns(table_.names());
    fit.mixture.set_anomaly_threshold(
        anomaly_threshold(sample_, solution.model, survey_.scaling, options_.anomaly_share));
    if (options_.anomaly_share > 0 && effective_rows() >= 4 * stray_rows) {
      const double rows = std::clamp(options_.anomaly_share * effective_rows(), 1.5, stray_rows);
      fit.mixture.set_anomaly_weight(rows / effective_rows());
    }
    return fit;
  }

  std::vector<MixtureCandidate> in_own_units(std::vector<MixtureCandidate> candidates,
                                             const MixtureFit& fit) const {
    const MixtureCandidate chosen{fit.mixture.covariance_type(), fit.mixture.components(),
                                  fit.log_likelihood, fit.bic};
    if (candidates.size() <= 1) return {chosen};
    const double shift = log_unit() * sample_.weight() / survey_.weight;
    for (MixtureCandidate& candidate : candidates) {
      candidate.log_likelihood += shift;
      candidate.bic -= 2 * shift;
      if (!is_sampled() && candidate.covariance == chosen.covariance &&
          candidate.components == chosen.components) {
        candidate.log_likelihood = chosen.log_likelihood;
        candidate.bic = chosen.bic;
      }
    }
    return candidates;
  }

  void note_data(std::vector<std::string>& notes) const {
    std::vector<std::string> constant;
    for (Index c = 0; c < table_.columns(); ++c) {
      if (survey_.constant[c]) constant.push_back(table_.names()[c]);
    }
    if (!constant.empty()) {
      notes.push_back(
          join_text("constant, and so of no use to the clusters: ", list_names(constant)));
    }
    if (limits_.is_sparse) {
      notes.emplace_back(
          "several columns hold one value in most rows, so variances were floored at up to a "
          "quarter of their columns'; --regularization sets another floor");
    }
    if (survey_.rows < source_.shares->total()) {
      notes.push_back(join_text("rows left out for having no value or no weight: ",
                                source_.shares->total() - survey_.rows));
    }
    if (table_.columns() >= survey_.rows) {
      notes.push_back(join_text("with ", table_.columns(), " columns and only ", survey_.rows,
                                " rows, a full or tied covariance cannot be estimated"));
    }
    if (survey_.weight < 0.5 * static_cast<double>(survey_.rows)) {
      notes.push_back(join_text("the row weights add up to ", survey_.weight,
                                ", which the BIC takes for the number of rows"));
    }
  }

  void note_result(const Solution& solution, Index count, bool reseeded,
                   std::vector<std::string>& notes) const {
    if (solution.model.count() < count) {
      notes.push_back(join_text(count - solution.model.count(), " of the ", count,
                                " components lost all their rows and were dropped"));
    } else if (reseeded) {
      notes.emplace_back("a component lost all its rows, and was reseeded by splitting another");
    }
    note_small_clusters(solution.model, notes);
    if (!limits_.is_sparse) note_floors(solution.model, notes);
    if (!solution.converged && options_.iterations > 0 && options_.tolerance != 0) {
      notes.push_back(join_text("EM had not converged after ", options_.iterations, " iterations"));
    }
    if (options_.components == 0 && !options_.start.defined() && count == choices_.most &&
        count ==
            (options_.most_components > 0 ? options_.most_components : usual_most_components)) {
      notes.push_back(join_text("the BIC is lowest at the most components tried, ", count,
                                "; more may fit better"));
    }
  }

  double effective_rows() const {
    return std::max(survey_.weight, static_cast<double>(survey_.rows));
  }

  void note_small_clusters(const Gaussians& model, std::vector<std::string>& notes) const {
    const double needed = model.type == Covariance::tied ? stray_rows : rows_needed(model);
    std::vector<std::string> small;
    for (Index j = 0; j < model.count(); ++j) {
      const double rows = model.components[j].weight * effective_rows();
      if (rows < needed) small.push_back(join_text("cluster ", j, " has ", std::lround(rows)));
    }
    if (small.empty()) return;
    notes.push_back(join_text("too few rows to estimate a shape: ", list_names(small),
                              ". They may be outliers; or try fewer components or a simpler type"));
  }

  void note_floors(const Gaussians& model, std::vector<std::string>& notes) const {
    std::vector<bool> binds(table_.columns());
    for (const Component& component : model.components) {
      const Values floors = limits_.floors_for(component, model.type);
      if (model.type == Covariance::spherical || component.weight * effective_rows() < stray_rows)
        continue;
      for (Index c = 0; c < table_.columns(); ++c) {
        if (component.variance(c) < 1.05 * floors[c] && !survey_.constant[c]) binds[c] = true;
      }
    }
    std::vector<std::string> names;
    for (Index c = 0; c < table_.columns(); ++c) {
      if (binds[c]) names.push_back(table_.names()[c]);
    }
    if (names.empty()) return;
    notes.push_back(join_text("a variance was held up by its floor in ", list_names(names),
                              "; --regularization sets another floor"));
  }

  const Table& table_;
  const FitOptions& options_;
  Tensor weights_;
  Survey survey_;
  Source source_;
  Choices choices_;
  bool are_points_ = false;
  Rows sample_;
  Limits limits_;
};

}  // namespace
}  // namespace mixture

MixtureFit fit_mixture(const Table& table, const FitOptions& options) {
  const Stage stage("fit a mixture");
  return together(options.ranks, [&] {
    const Partition shares = Partition::held(options.ranks, table.rows());
    mixture::check_fit_options(options, table, shares);
    return mixture::Fitter(table, shares, options).run();
  });
}

MixtureFit fit_mixture(const Tensor& rows, const FitOptions& options) {
  return together(options.ranks, [&] {
    const bool is_empty_share = options.ranks.size() > 1 && rows.rank() > 0 && rows.shape()[0] == 0;
    return fit_mixture(is_empty_share ? empty_table(rows.shape()) : Table(rows), options);
  });
}

}  // namespace polyad
