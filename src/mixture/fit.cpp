// A fit from end to end. fit_table(), below its steps, is the outline.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/watch.hpp"
#include "io/tables/table_data.hpp"
#include "mixture/clusters/rare.hpp"
#include "mixture/family/factors.hpp"
#include "mixture/family_search.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/fit_report.hpp"
#include "mixture/preparation/columns.hpp"
#include "mixture/scoring/calibration.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace mixture {
namespace {

// The caller's own start takes the place of a search. Naming one of the plain types makes its
// components Gaussians, and each a cluster.
Chosen given_start(const FitSetup& setup) {
  const FitOptions& options = setup.options;
  Chosen chosen{&setup, to_gaussians(options.start, setup.survey.scaling),
                options.start.family().clusters};
  Gaussians& model = chosen.model;
  if (!options.covariances.empty())
    model = with_type(std::move(model), options.covariances.front());
  if (model.type == Covariance::factor) {
    Rng rng(options.seed);
    const Index rank = options.rank > 0 ? options.rank : std::max<Index>(model.rank(), 1);
    model = with_rank(std::move(model), rank, rng);
  } else if (!options.covariances.empty()) {
    model.degrees = HUGE_VAL;
    chosen.labels = separate_clusters(model.count());
  }
  constrain(model, setup.limits);
  return chosen;
}

Chosen search_plain_mixtures(const FitSetup& setup, FitClock& clock) {
  const Problem problem = setup.problem();
  Search search(problem, setup.source, setup.options, clock);
  Candidates candidates(search, setup.choices);
  candidates.explore();
  candidates.refine();
  const Gaussians& model = candidates.best().model;
  return {&setup, model, separate_clusters(model.count()), candidates.list()};
}

EmPlan final_plan(const FitSetup& setup, FitClock& clock) {
  const FitOptions& options = setup.options;
  const Survey& survey = setup.survey;
  // Only a plain mixture is a maximum of the likelihood, and worth finding to the last digit.
  const double usual_tolerance =
      chooses_family(options) ? 2e-5 * static_cast<double>(setup.source.columns())
                              : std::clamp(1e-10 * static_cast<double>(survey.rows), 1e-9, 1e-6);
  EmPlan plan{.iterations = options.iterations,
              .tolerance = options.tolerance.value_or(usual_tolerance),
              .accuracy = Accuracy::exact,
              .accelerate = options.method != FitMethod::em,
              .should_stop = [&clock] { return clock.has_ended(); }};
  plan.on_iteration = [&, total = plan.tolerance > 0 ? 0 : plan.iterations](int done,
                                                                            double likelihood) {
    clock.report(
        "EM", done, total,
        join_text("log-likelihood ", likelihood + survey.log_jacobian / survey.weight, " a row"));
  };
  return plan;
}

// The labels go with the components, so a mixture of joined ones may lose none.
Solution converge(const Problem& problem, Chosen& chosen, FitClock& clock) {
  const FitSetup& setup = *chosen.setup;
  const Problem on_sample = setup.problem();
  Solution solution = Search(on_sample, setup.source, setup.options, clock)
                          .run_em_with_reseeding(problem, chosen.model, final_plan(setup, clock));
  if (!solution.reseeded) return solution;
  if (count_clusters(chosen.labels) < chosen.model.count()) {
    return run_em(problem, chosen.model, {.iterations = 0, .accuracy = Accuracy::exact});
  }
  chosen.labels = separate_clusters(solution.model.count());
  return solution;
}

FinalRun run_em_on_all_rows(Chosen chosen, FitClock& clock) {
  const FitSetup& setup = *chosen.setup;
  const FitOptions& options = setup.options;
  const Rows all = setup.is_sampled() ? Rows::all(setup.source, options.memory) : Rows();
  const Problem problem{setup.is_sampled() ? all : setup.sample, setup.limits};
  Solution solution = converge(problem, chosen, clock);
  const bool may_have_missed = chooses_family(options) && options.components == 0 &&
                               setup.sample.count() < setup.survey.rows &&
                               std::isinf(setup.evidence.most_weight);
  if (may_have_missed && !clock.has_ended()) {
    chosen.model = solution.model;
    add_rare_clusters(problem, *setup.source.partition, chosen.model, chosen.labels);
    if (chosen.model.count() > solution.model.count()) solution = converge(problem, chosen, clock);
  }
  // A pass over the whole table also counts the weight of rows that have no values. Their density
  // is 1, so they add nothing to the total, and must not dilute the mean.
  solution.log_likelihood *= problem.rows.weight() / setup.survey.weight;
  sort_by_weight(solution.model, chosen.labels);
  return {std::move(solution), std::max(options.components, chosen.model.count()),
          std::move(chosen.labels), std::move(chosen.candidates)};
}

MixtureFit fit_table(Source source, const FitOptions& options) {
  FitClock clock(options, *source.partition);

  // 1. Look at each column for wild cells and for skew.
  const Survey whole = survey_for(options, source);
  std::vector<Fence> fences;
  std::vector<ColumnTransform> transforms;
  if (options.start.defined()) transforms = options.start.family().transforms;
  if (leaves_out_wild_cells(options)) {
    const ColumnValues columns(source, whole);
    fences = columns.fences();
    if (chooses_family(options)) transforms = columns.transforms(fences);
    source.fences = fences;
  }

  // 2. Standardise the columns, draw a sample of the rows, and choose floors for the variances.
  FitSetup untransformed(options, source, whole, {});
  std::optional<FitSetup> transformed;
  if (!transforms.empty()) transformed.emplace(options, source, whole, transforms);

  // 3. On the sample, fit mixtures of each type and count, and choose one.
  Chosen chosen = options.start.defined() ? given_start(transformed ? *transformed : untransformed)
                  : chooses_family(options)
                      ? search_families(untransformed, transformed ? &*transformed : nullptr, clock)
                      : search_plain_mixtures(untransformed, clock);
  FitSetup& setup = transformed && chosen.setup == &*transformed ? *transformed : untransformed;

  // 4. Run EM from that one, on all rows, until it converges.
  FinalRun run = run_em_on_all_rows(std::move(chosen), clock);
  run.ran_out_of_time = clock.has_cut_work();
  MixtureFit fit = report_fit(setup, whole, run);

  // 5. Learn from held-out rows what is an anomaly.
  calibrate(setup, untransformed, run.solution.model, clock, fit.mixture);
  fit.em_iterations = clock.em_iterations();
  fit.em_seconds = clock.em_seconds();
  return fit;
}

}  // namespace
}  // namespace mixture

// Under MPI, every rank makes this call with its own rows. RowPartition deals with that.
MixtureFit fit_mixture(const Table& table, const FitOptions& options) {
  const Stage stage("fit a mixture");
  return together(options.ranks, [&] {
    const mixture::RowPartition partition(options.ranks, table.rows());
    mixture::require_same_task(options, table);
    mixture::check_fit_options(options, partition, table.columns());
    mixture::Source source{.table = &table, .partition = &partition};
    Tensor weights;
    if (options.row_weights.defined()) {
      weights = cast(options.row_weights.detach(), DType::f64);
      source.weights = weights.values<double>();
    }
    return mixture::fit_table(source, options);
  });
}

MixtureFit fit_mixture(const Tensor& rows, const FitOptions& options) {
  return together(options.ranks, [&] {
    // A Table refuses to be empty, but one rank among several may have no rows.
    const bool has_no_rows = rows.rank() > 0 && rows.shape()[0] == 0;
    const bool is_alone = options.ranks.size() == 1;
    return fit_mixture(has_no_rows && !is_alone ? empty_table(rows.shape()) : Table(rows), options);
  });
}

}  // namespace polyad
