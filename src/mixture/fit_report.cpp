#include "mixture/fit_report.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "mixture/fit_options.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {
namespace {

MixtureFit describe(const FitSetup& setup, const FinalRun& run) {
  const FitOptions& options = setup.options;
  const Solution& solution = run.solution;
  const Survey& survey = setup.survey;
  MixtureFit fit{.mixture = to_mixture(solution.model, survey.scaling, run.clusters),
                 .rows = survey.rows,
                 .log_likelihood = solution.log_likelihood * survey.weight + survey.log_jacobian,
                 .converged = solution.converged,
                 .missing_cells = survey.missing_cells,
                 .search_rows = setup.sample.count(),
                 .settings = describe_settings(options),
                 .weight = survey.weight};
  const Index parameters = fit.mixture.free_parameters();
  const double likelihood = fit.log_likelihood * (setup.row_count() / survey.weight);
  fit.bic = bic(likelihood, parameters, setup.row_count());
  fit.aic = -2 * likelihood + 2 * static_cast<double>(parameters);
  fit.notation = setup.source.table->notation();
  if (setup.source.table->report().has_names) fit.mixture.set_columns(setup.source.table->names());
  if (options.anomaly_share > 0 && setup.row_count() >= 4 * most_outlier_rows) {
    const double rows =
        std::clamp(options.anomaly_share * setup.row_count(), 1.5, most_outlier_rows);
    fit.mixture.set_anomaly_weight(rows / setup.row_count());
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
  const double shift = setup.sample_log_jacobian;
  for (MixtureCandidate& candidate : candidates) {
    candidate.log_likelihood += shift;
    candidate.bic += setup.bic_offset();
    if (!setup.is_sampled() && candidate.covariance == chosen.covariance &&
        candidate.components == chosen.components) {
      candidate.log_likelihood = chosen.log_likelihood;
      candidate.bic = chosen.bic;
    }
  }
  return candidates;
}

void note_wild_cells(const FitSetup& setup, const Survey& whole, std::vector<std::string>& notes) {
  std::vector<std::string> cells;
  for (std::size_t c = 0; c < setup.source.fences.size(); ++c) {
    for (const double value : {whole.ranges[c].low, whole.ranges[c].high}) {
      if (!setup.source.fences[c].excludes(value)) continue;
      cells.push_back(join_text(format_number(value), " in ", setup.source.table->names()[c]));
    }
  }
  if (whole.rows == setup.survey.rows) return;
  notes.push_back(join_text("rows left out for having a cell far beyond all others: ",
                            whole.rows - setup.survey.rows, " (", list_names(cells), ")"));
}

void note_data(const FitSetup& setup, const Survey& whole, std::vector<std::string>& notes) {
  const Survey& survey = setup.survey;
  std::vector<std::string> constant;
  for (Index c = 0; c < setup.source.columns(); ++c) {
    if (survey.constant[c]) constant.push_back(setup.source.table->names()[c]);
  }
  if (!constant.empty()) {
    notes.push_back(
        join_text("constant, and so of no use to the clusters: ", list_names(constant)));
  }
  if (whole.rows < setup.source.total_rows()) {
    notes.push_back(join_text("rows left out for having no value or no weight: ",
                              setup.source.total_rows() - whole.rows));
  }
  if (setup.source.columns() >= survey.rows && !setup.limits.shrinks) {
    notes.push_back(join_text("with ", setup.source.columns(), " columns and only ", survey.rows,
                              " rows, a full or tied covariance cannot be estimated"));
  }
  if (setup.limits.row_weight != 1) {
    notes.push_back(join_text(!setup.options.row_weights.defined() ? "most rows have copies"
                                                                   : "the weights are not counts",
                              ", so the BIC takes them for ", std::lround(setup.row_count()),
                              " rows in all"));
  }
}

void note_small_clusters(const FitSetup& setup, const FinalRun& run,
                         std::vector<std::string>& notes) {
  const Gaussians& model = run.solution.model;
  const bool borrows_shape = model.type == Covariance::tied || setup.limits.shrinks;
  const double needed = borrows_shape ? most_outlier_rows : rows_needed(model);
  Values sizes(model.count());
  for (Index j = 0; j < model.count(); ++j) {
    if (run.clusters[j] == MixtureFamily::background) continue;
    sizes[run.clusters[j]] += model.components[j].weight * setup.row_count();
  }
  std::vector<std::string> small;
  for (Index j = 0; j < model.count() && sizes[j] > 0; ++j) {
    if (sizes[j] < needed)
      small.push_back(join_text("cluster ", j, " has ", std::lround(sizes[j])));
  }
  if (small.empty()) return;
  notes.push_back(join_text("too few rows to estimate a shape: ", list_names(small),
                            ". They may be outliers; or try fewer components or a simpler type"));
}

void note_floors(const FitSetup& setup, const Gaussians& model, std::vector<std::string>& notes) {
  std::vector<bool> binds(setup.source.columns());
  for (const Component& component : model.components) {
    const Values floors = setup.limits.floors_for(component);
    if (model.type == Covariance::spherical ||
        component.weight * setup.row_count() < most_outlier_rows) {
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
  } else if (solution.reseeded) {
    notes.emplace_back("a component lost all its rows, and was reseeded by splitting another");
  }
  note_small_clusters(setup, run, notes);
  note_floors(setup, solution.model, notes);
  if (run.ran_out_of_time) {
    notes.push_back(join_text("the time limit of ", options.time_limit,
                              " s has passed, so this is the best mixture so far"));
  } else if (!solution.converged && options.iterations > 0 && options.tolerance != 0) {
    notes.push_back(join_text("EM had not converged after ", options.iterations, " iterations"));
  }
  if (options.components == 0 && !options.start.defined() && count == options.most_components) {
    notes.push_back(join_text("the BIC is lowest at the most components tried, ", count,
                              "; more may fit better"));
  }
}

}  // namespace

MixtureFit report_fit(const FitSetup& setup, const Survey& whole, const FinalRun& run) {
  MixtureFit fit = describe(setup, run);
  fit.candidates = in_own_units(setup, run.candidates, fit);
  note_wild_cells(setup, whole, fit.notes);
  note_data(setup, whole, fit.notes);
  note_result(setup, run, fit.notes);
  return fit;
}

}  // namespace polyad::mixture
