#include "mixture/preparation/setup.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/fit_options.hpp"
#include "mixture/preparation/floors.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// A table with no more distinct rows than this, or than components, is taken for a list of repeated
// points, and not for rounded measurements.
constexpr Index few_points = 3;

Index sample_size(const FitOptions& options, Index columns) {
  if (options.search_rows > 0) return std::max(options.search_rows, options.components);
  return std::max(std::clamp<Index>(2'000'000 / columns, 10'000, 30'000),
                  500 * std::min<Index>(options.components, 1'000'000));
}

// With fewer than two rows each, components would only list the rows.
Index most_components(const FitOptions& options, Index sampled_rows) {
  const Index usual = std::max(std::min(sampled_rows, few_points), sampled_rows / 2);
  return std::max(options.most_components > 0 ? options.most_components : usual,
                  options.components);
}

// Dense covariances cost the square of the columns, and factors only pay among a good many.
std::vector<Covariance> types_to_try(const FitOptions& options, Index rows, Index columns) {
  using enum Covariance;
  if (!options.covariances.empty()) return options.covariances;
  // With one column, a diagonal or spherical covariance is the same as a full one.
  if (columns == 1) return {full, tied};
  const Index widest_dense = chooses_family(options) ? 100 : 2000;
  std::vector<Covariance> types{diagonal, spherical};
  if (columns < rows && columns <= widest_dense) types.insert(types.begin(), {full, tied});
  if (chooses_family(options) && columns >= 8) types.push_back(factor);
  return types;
}

double log_jacobian_of(const Rows& sample, const Scaling& scaling) {
  return sample.sum_locally(1, [&](const Visit& visit) {
    const auto* const weights = visit.block.weights<double>();
    const auto log_factor = [&](Index c, Index row) {
      return scaling.log_slope(c, line(visit.block.lines<double>(), c)[row]);
    };
    for (Index c = 0; c < sample.columns(); ++c) {
      const double log_scale = std::log(scaling.scale[c]);
      for (Index row = 0; row < visit.block.rows(); ++row) {
        visit.sums[0] += weights[row] * (log_factor(c, row) - log_scale);
      }
    }
    for (const auto& [row, c] : visit.block.gaps()) {
      visit.sums[0] -= weights[row] * (log_factor(c, row) - std::log(scaling.scale[c]));
    }
  })[0];
}

}  // namespace

Survey survey_for(const FitOptions& options, Source source,
                  const std::vector<ColumnTransform>& transforms) {
  const Scaling only_transforms{.transforms = transforms};
  source.scaling = &only_transforms;
  Rng rng(options.seed);
  return survey_table(source, sample_size(options, source.columns()), rng);
}

FitSetup::FitSetup(const FitOptions& fit_options, const Source& table, const Survey& whole,
                   const std::vector<ColumnTransform>& transforms)
    : options(fit_options),
      source(table),
      survey(transforms.empty() && table.fences.empty() ? whole
                                                        : survey_for(options, table, transforms)) {
  source.scaling = &survey.scaling;
  const Index asked = options.components;
  const Index most = most_components(options, std::ssize(survey.sample));
  constexpr Index usually_enough = 200;
  const Index enough =
      std::min(std::max({asked, few_points, std::min(most, usually_enough)}), survey.rows) + 1;
  distinct_rows = count_distinct_rows(source, enough, survey.sample);
  require(asked <= distinct_rows, "there ", distinct_rows == 1 ? "is" : "are", " only ",
          distinct_rows, distinct_rows == 1 ? " distinct row" : " distinct rows", ", too few for ",
          asked, " components; ask for at most ", distinct_rows);
  choices = {.types = types_to_try(options, survey.rows, source.columns()),
             .most = distinct_rows < enough ? std::min(most, distinct_rows) : most};
  choices.most_if_joined = choices.most;
  if (asked > 0) choices.fewest = choices.most = asked;
  evidence = weigh_evidence(source, survey, !chooses_family(options));
  Source limited = source;
  limited.most_weight = evidence.most_weight;
  sample = Rows::picked(limited, survey.sample, StoredTypes::both);
  sample_log_jacobian = log_jacobian_of(sample, survey.scaling);

  const bool are_repeated_points =
      distinct_rows <= std::max(asked, few_points) && 2 * distinct_rows <= survey.rows;
  if (options.regularization || are_repeated_points) {
    limits = fixed_limits(survey, options.regularization.value_or(usual_floor));
  } else {
    limits = automatic_limits(survey, sample, evidence.row_weight);
    limits.shrinks = chooses_family(options);
  }
  for (Index c = 0; c < source.columns(); ++c) {
    const double scale = survey.scaling.scale[c];
    limits.floors[c] = std::max(limits.floors[c], options.least_variance / scale / scale);
  }
  limits.row_weight = evidence.row_weight;
}

double FitSetup::row_count() const {
  if (std::isinf(evidence.most_weight)) return survey.weight / limits.row_weight;
  return problem().row_count() * static_cast<double>(survey.rows) /
         static_cast<double>(sample.count());
}

double FitSetup::bic_offset() const {
  const Index transforms =
      std::ranges::count_if(survey.scaling.transforms, &ColumnTransform::is_active);
  return bic(sample_log_jacobian / limits.row_weight, transforms, problem().row_count());
}

}  // namespace polyad::mixture
