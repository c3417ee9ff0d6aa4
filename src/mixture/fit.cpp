// A fit from end to end. fit_table(), below its steps, is the outline.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/watch.hpp"
#include "io/tables/table_data.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/fit_report.hpp"
#include "mixture/rows/floors.hpp"
#include "mixture/rows/survey.hpp"
#include "mixture/search/selection.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace mixture {
namespace {

// A table with no more distinct rows than this, or than components, is taken for a list of repeated
// points, and not for rounded measurements.
constexpr Index few_points = 3;

Index sample_size(const FitOptions& options, Index columns) {
  if (options.search_rows > 0) return std::max(options.search_rows, options.components);
  return std::max(std::clamp<Index>(2'000'000 / columns, 10'000, 30'000),
                  500 * std::min<Index>(options.components, 1'000'000));
}

// Counting more distinct rows than this would change no decision.
Index enough_distinct_rows(const FitOptions& options, const Survey& survey) {
  const Index most = options.components > 0 ? options.components : most_components_to_try(options);
  return std::min(std::max(most, few_points), survey.rows) + 1;
}

std::vector<Covariance> types_to_try(Index rows, Index columns) {
  constexpr Index widest_dense = 2000;
  // With one column, a diagonal or spherical covariance is the same as a full one.
  if (columns == 1) return {Covariance::full, Covariance::tied};
  if (columns >= rows || columns > widest_dense)
    return {Covariance::diagonal, Covariance::spherical};
  return {Covariance::full, Covariance::tied, Covariance::diagonal, Covariance::spherical};
}

Choices choices_for(const FitOptions& options, Index rows, Index columns, Index distinct) {
  const Index asked = options.components;
  require(asked <= distinct, "there ", distinct == 1 ? "is" : "are", " only ", distinct,
          distinct == 1 ? " distinct row" : " distinct rows", ", too few for ", asked,
          " components; ask for at most ", distinct);
  return {.types = options.covariances.empty() ? types_to_try(rows, columns) : options.covariances,
          .fewest = std::max<Index>(asked, 1),
          .most = asked > 0 ? asked : std::min(most_components_to_try(options), distinct)};
}

Limits limits_for(const FitOptions& options, const Survey& survey, const Rows& sample,
                  Index distinct) {
  if (options.regularization) return fixed_limits(survey, *options.regularization);
  const bool are_repeated_points =
      distinct <= std::max(options.components, few_points) && 2 * distinct <= survey.rows;
  return are_repeated_points ? fixed_limits(survey, usual_floor) : automatic_limits(survey, sample);
}

// The caller's own start takes the place of a search.
Selection given_start(const FitSetup& setup) {
  const FitOptions& options = setup.options;
  const Mixture& start = options.start;
  Gaussians model = to_gaussians(start.weights(), start.means(), start.covariances(),
                                 start.covariance_type(), setup.survey.scaling);
  if (!options.covariances.empty()) model = with_type(model, options.covariances.front());
  constrain(model, setup.limits);
  return {.best = {.model = std::move(model)}};
}

FinalRun run_em_on_all_rows(const FitSetup& setup, Search& search, Gaussians model) {
  const FitOptions& options = setup.options;
  const Survey& survey = setup.survey;
  const double usual_tolerance = std::clamp(1e-10 * static_cast<double>(survey.rows), 1e-9, 1e-6);
  EmPlan plan{.iterations = options.iterations,
              .tolerance = options.tolerance.value_or(usual_tolerance),
              .accuracy = Accuracy::exact,
              .accelerate = options.method != FitMethod::em};
  search.announce("EM");
  plan.on_iteration = [&](int done, double likelihood) {
    search.report(
        done, plan.tolerance > 0 ? 0 : plan.iterations,
        join_text("log-likelihood ", likelihood + setup.log_jacobian() / survey.weight, " a row"));
  };
  const Rows all = setup.is_sampled() ? Rows::all(setup.source, options.memory) : Rows();
  const Problem problem{setup.is_sampled() ? all : setup.sample, setup.limits};

  const Index wanted = std::max(options.components, model.count());
  const Index reseeded_before = search.reseeded();
  Solution solution = search.run_em_with_reseeding(problem, std::move(model), plan);
  // A pass over the whole table also counts the weight of rows that have no values. Their density
  // is 1, so they add nothing to the total, and must not dilute the mean.
  solution.log_likelihood *= problem.rows.weight() / survey.weight;
  std::ranges::stable_sort(solution.model.components, std::greater{}, &Component::weight);
  return {std::move(solution), wanted, search.reseeded() > reseeded_before};
}

MixtureFit fit_table(Source source, const FitOptions& options) {
  // 1. Standardise the columns, and draw a sample of the rows.
  Rng rng(options.seed);
  Survey survey = survey_table(source, sample_size(options, source.columns()), rng);
  source.scaling = &survey.scaling;
  const Index distinct =
      count_distinct_rows(source, enough_distinct_rows(options, survey), survey.sample);
  const Choices choices = choices_for(options, survey.rows, source.columns(), distinct);
  const Rows sample = Rows::picked(source, survey.sample, StoredTypes::both);

  // 2. Choose floors for the variances, so that no component can collapse.
  const Limits limits = limits_for(options, survey, sample, distinct);
  const FitSetup setup{options, source, survey, choices, sample, limits};

  // 3. On the sample, fit mixtures of each type and count, and keep the one with the lowest BIC.
  const Problem problem{sample, limits};
  Search search(problem, source, options);
  Selection selection = options.start.defined() ? given_start(setup)
                                                : select_by_bic(search, choices, sample.weight());

  // 4. Run EM from that one, on all rows, until it converges.
  const FinalRun run = run_em_on_all_rows(setup, search, std::move(selection.best.model));

  MixtureFit fit = report_fit(setup, run, std::move(selection.candidates));
  fit.em_iterations = search.em_iterations();
  fit.em_seconds = search.em_seconds();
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
