#include "mixture/fit_options.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/moments/moment_terms.hpp"
#include "mixture/rows/row_partition.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {
namespace {

bool is_nonnegative(double value) { return std::isfinite(value) && value >= 0; }

// weights [this rank's rows]
void check_row_weights(const Tensor& weights, const RowPartition& partition) {
  const Index rows = partition.last() - partition.first();
  require(weights.shape() == Shape{rows}, "the row weights ", weights.shape(),
          " must be one number for each of the ", rows, " rows");
  const Values values = weights.to_vector();
  const auto wrong = std::ranges::find_if_not(values, is_nonnegative);
  if (wrong != values.end()) {
    reject("the weight of row ", partition.first() + (wrong - values.begin()) + 1, " is ",
           std::isnan(*wrong) ? "missing" : format_number(*wrong), "; weights must be at least 0");
  }
  const Values own_largest{values.empty() ? 0 : std::ranges::max(values)};
  const double largest = std::ranges::max(partition.joined(own_largest));
  require(largest > 0, "the row weights are all zero");
  require(largest > 1e-20 && largest < 1e20, "the largest row weight is ", largest,
          "; a weight counts copies of a row, so rescale them");
}

void check_moments(const MomentStartOptions& options, Index size) {
  check_options({options.order, options.augmentation});
  require(options.iterations >= 0 && options.batch >= 0,
          "the moments' iterations and batch must not be negative");
  const Tensor& known = options.known_covariance;
  require(known.defined() == (options.model == MomentModel::debiased),
          "the debiased moment model, and no other, takes a known covariance");
  if (!known.defined()) return;
  require(known.shape() == Shape{} || known.shape() == Shape{size} ||
              known.shape() == Shape{size, size},
          "the known covariance ", known.shape(), " must be ", Shape{size, size}, ", ", Shape{size},
          " or a scalar");
  const Values entries = known.to_vector();
  require(std::isfinite(dot(entries, entries)), "the known covariance must be finite");
}

}  // namespace

void check_fit_options(const FitOptions& options, const RowPartition& partition, Index columns) {
  const Index rows = partition.total();
  require(rows > 0 && columns > 0, "a mixture cannot be fitted to ", rows, " rows of ", columns,
          " columns");
  require(options.components >= 0 && options.most_components >= 0,
          "the number of components must not be negative");
  require(options.restarts >= 1, "the number of restarts must be at least 1");
  require(options.iterations >= 0, "the number of iterations must not be negative");
  require(options.search_rows >= 0, "the number of rows to search on must not be negative");
  require(is_nonnegative(options.tolerance.value_or(0)), "the tolerance must be at least 0");
  require(is_nonnegative(options.regularization.value_or(0)),
          "the regularization must be at least 0");
  require(options.anomaly_share >= 0 && options.anomaly_share < 1,
          "the share of anomalies must be at least 0 and below 1, not ", options.anomaly_share);
  require(is_nonnegative(options.least_variance), "the least variance must be at least 0");
  require(is_nonnegative(options.time_limit), "the time limit must be at least 0");
  const bool has_factors = std::ranges::count(options.covariances, Covariance::factor) > 0;
  require(!has_factors || columns > 1, "factor covariances need at least 2 columns");
  require(options.rank == 0 || has_factors, "a rank goes with factor covariances");
  require(options.rank >= 0 && options.rank < columns, "the rank must be from 1 to ", columns - 1,
          ", which is one less than the columns, not ", options.rank);
  if (options.row_weights.defined()) check_row_weights(options.row_weights, partition);
  check_moments(options.moments, columns);
  const Mixture& start = options.start;
  if (!start.defined()) return;
  require(start.dimensions() == columns, "the starting mixture has ", start.dimensions(),
          " columns, but the rows have ", columns);
  const bool becomes_plain = !options.covariances.empty() && !has_factors;
  const Index count = becomes_plain ? start.components() : start.clusters();
  require(options.components == 0 || options.components == count, "the starting mixture has ",
          count, count == start.components() ? " components" : " clusters", ", not ",
          options.components);
  require(
      !becomes_plain || start.family().transforms.empty(),
      "the starting mixture transforms some columns, and so cannot become a plain Gaussian one");
  require(options.covariances.size() <= 1, "a starting mixture can take only one covariance type");
}

bool chooses_family(const FitOptions& options) {
  const auto is_factor = [](Covariance type) { return type == Covariance::factor; };
  return options.method == FitMethod::automatic && !options.start.defined() &&
         !options.regularization && options.iterations > 0 &&
         std::ranges::all_of(options.covariances, is_factor);
}

bool leaves_out_wild_cells(const FitOptions& options) {
  return chooses_family(options) ||
         (options.start.defined() && options.covariances.empty() && !options.regularization);
}

std::map<std::string, std::string> describe_settings(const FitOptions& options) {
  constexpr const char* methods[] = {"auto", "moments", "em"};
  constexpr const char* models[] = {"exact", "means-only", "debiased"};
  const auto or_auto = [](std::optional<double> value) {
    return value ? format_number(*value) : "auto";
  };
  std::string types;
  for (const Covariance type : options.covariances)
    types += (types.empty() ? "" : ",") + to_string(type);
  return {{"covariance", types.empty() ? "auto" : types},
          {"method", options.start.defined() ? "start" : methods[static_cast<int>(options.method)]},
          {"moments", models[static_cast<int>(options.moments.model)]},
          {"order", join_text(options.moments.order)},
          {"restarts", join_text(options.restarts)},
          {"iterations", join_text(options.iterations)},
          {"tolerance", or_auto(options.tolerance)},
          {"regularization", or_auto(options.regularization)},
          {"least_variance", format_number(options.least_variance)},
          {"anomaly_share", format_number(options.anomaly_share)},
          {"weighted", options.row_weights.defined() ? "true" : "false"},
          {"seed", join_text(options.seed)}};
}

}  // namespace polyad::mixture
