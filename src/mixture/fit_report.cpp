#include "mixture/fit_report.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "mixture/fit_options.hpp"
#include "mixture/scoring/anomalies.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {
namespace {

// A cluster with fewer rows is a few outliers, however well its component fits them.
constexpr double most_outlier_rows = 4.5;

// Weights can raise the number of rows, but weights below 1 do not lower it.
double effective_rows(const Survey& survey) {
  return std::max(survey.weight, static_cast<double>(survey.rows));
}

MixtureFit describe(const FitSetup& setup, const Solution& solution) {
  const FitOptions& options = setup.options;
  const Survey& survey = setup.survey;
  MixtureFit fit{.mixture = to_mixture(solution.model, survey.scaling),
                 .rows = survey.rows,
                 .log_likelihood = solution.log_likelihood * survey.weight + setup.log_jacobian(),
                 .converged = solution.converged,
                 .missing_cells = survey.missing_cells,
                 .search_rows = setup.sample.count(),
                 .settings = describe_settings(options)};
  const Index parameters = fit.mixture.free_parameters();
  fit.bic = bic(fit.log_likelihood, parameters, survey.weight);
  fit.aic = -2 * fit.log_likelihood + 2 * static_cast<double>(parameters);
  fit.notation = setup.source.table->notation();
  if (setup.source.table->report().has_names) fit.mixture.set_columns(setup.source.table->names());
  fit.mixture.set_anomaly_threshold(
      anomaly_threshold(setup.sample, solution.model, survey.scaling, options.anomaly_share));
  if (options.anomaly_share > 0 && effective_rows(survey) >= 4 * most_outlier_rows) {
    const double rows =
        std::clamp(options.anomaly_share * effective_rows(survey), 1.5, most_outlier_rows);
    fit.mixture.set_anomaly_weight(rows / effective_rows(survey));
  }
  return fit;
}

// If the search saw all rows, the chosen candidate gets the scores of the last run of EM.
std::vector<MixtureCandidate> in_own_units(const FitSetup& setup,
                                           std::vector<MixtureCandidate> candidates,
                                           const MixtureFit& fit) {
  const MixtureCandidate chosen{fit.mixture.covariance_type(), fit.mixture.components(),
                                fit.log_likelihood, fit.bic};
  if (candidates.size() <= 1) return {chosen};
  const double shift = setup.log_jacobian() * setup.sample.weight() / setup.survey.weight;
  for (MixtureCandidate& candidate : candidates) {
    candidate.log_likelihood += shift;
    candidate.bic -= 2 * shift;
    if (!setup.is_sampled() && candidate.covariance == chosen.covariance &&
        candidate.components == chosen.components) {
      candidate.log_likelihood = chosen.log_likelihood;
      candidate.bic = chosen.bic;
    }
  }
  return candidates;
}

void note_data(const FitSetup& setup, std::vector<std::string>& notes) {
  const Survey& survey = setup.survey;
  std::vector<std::string> constant;
  for (Index c = 0; c < setup.source.columns(); ++c) {
    if (survey.constant[c]) constant.push_back(setup.source.table->names()[c]);
  }
  if (!constant.empty()) {
    notes.push_back(
        join_text("constant, and so of no use to the clusters: ", list_names(constant)));
  }
  if (setup.limits.is_sparse) {
    notes.emplace_back(
        "several columns hold one value in most rows, so variances were floored at up to a "
        "quarter of their columns'; --regularization sets another floor");
  }
  if (survey.rows < setup.source.total_rows()) {
    notes.push_back(join_text("rows left out for having no value or no weight: ",
                              setup.source.total_rows() - survey.rows));
  }
  if (setup.source.columns() >= survey.rows) {
    notes.push_back(join_text("with ", setup.source.columns(), " columns and only ", survey.rows,
                              " rows, a full or tied covariance cannot be estimated"));
  }
  if (survey.weight < 0.5 * static_cast<double>(survey.rows)) {
    notes.push_back(join_text("the row weights add up to ", survey.weight,
                              ", which the BIC takes for the number of rows"));
  }
}

void note_small_clusters(const FitSetup& setup, const Gaussians& model,
                         std::vector<std::string>& notes) {
  const double needed = model.type == Covariance::tied ? most_outlier_rows : rows_needed(model);
  std::vector<std::string> small;
  for (Index j = 0; j < model.count(); ++j) {
    const double rows = model.components[j].weight * effective_rows(setup.survey);
    if (rows < needed) small.push_back(join_text("cluster ", j, " has ", std::lround(rows)));
  }
  if (small.empty()) return;
  notes.push_back(join_text("too few rows to estimate a shape: ", list_names(small),
                            ". They may be outliers; or try fewer components or a simpler type"));
}

void note_floors(const FitSetup& setup, const Gaussians& model, std::vector<std::string>& notes) {
  std::vector<bool> binds(setup.source.columns());
  for (const Component& component : model.components) {
    const Values floors = setup.limits.floors_for(component, model.type);
    if (model.type == Covariance::spherical ||
        component.weight * effective_rows(setup.survey) < most_outlier_rows) {
      continue;
    }
    for (Index c = 0; c < setup.source.columns(); ++c) {
      if (component.variance(c) < 1.05 * floors[c] && !setup.survey.constant[c]) binds[c] = true;
    }
  }
  std::vector<std::string> names;
  for (Index c = 0; c < setup.source.columns(); ++c) {
    if (binds[c]) names.push_back(setup.source.table->names()[c]);
  }
  if (names.empty()) return;
  notes.push_back(join_text("a variance was held up by its floor in ", list_names(names),
                            "; --regularization sets another floor"));
}

void note_result(const FitSetup& setup, const FinalRun& run, std::vector<std::string>& notes) {
  const FitOptions& options = setup.options;
  const Solution& solution = run.solution;
  const Index count = run.wanted_components;
  if (solution.model.count() < count) {
    notes.push_back(join_text(count - solution.model.count(), " of the ", count,
                              " components lost all their rows and were dropped"));
  } else if (run.reseeded) {
    notes.emplace_back("a component lost all its rows, and was reseeded by splitting another");
  }
  note_small_clusters(setup, solution.model, notes);
  if (!setup.limits.is_sparse) note_floors(setup, solution.model, notes);
  if (!solution.converged && options.iterations > 0 && options.tolerance != 0) {
    notes.push_back(join_text("EM had not converged after ", options.iterations, " iterations"));
  }
  if (options.components == 0 && !options.start.defined() && count == setup.choices.most &&
      count == most_components_to_try(options)) {
    notes.push_back(join_text("the BIC is lowest at the most components tried, ", count,
                              "; more may fit better"));
  }
}

}  // namespace

double FitSetup::log_jacobian() const {
  double total = 0;
  for (Index c = 0; c < source.columns(); ++c) {
    total -= survey.observed[c] * std::log(survey.scaling.scale[c]);
  }
  return total;
}

MixtureFit report_fit(const FitSetup& setup, const FinalRun& run,
                      std::vector<MixtureCandidate> candidates) {
  MixtureFit fit = describe(setup, run.solution);
  fit.candidates = in_own_units(setup, std::move(candidates), fit);
  note_data(setup, fit.notes);
  note_result(setup, run, fit.notes);
  return fit;
}

}  // namespace polyad::mixture
