// Several ranks must find the mixture that one process finds.
#include "support/ranks.hpp"

#include "mixture/helpers.hpp"

namespace polyad::testing {
namespace {

// Uneven on purpose: of three ranks, the second has no rows.
Tensor own_rows(const Tensor& all, const Ranks& ranks) {
  const std::int64_t rows = all.shape()[0];
  const std::int64_t cuts[] = {0, rows / 3, ranks.size() == 2 ? rows : rows / 3, rows};
  return slice(all, 0, cuts[ranks.rank()], cuts[ranks.rank() + 1]);
}

MixtureFit fit_own_rows(const Tensor& rows, FitOptions options, const Ranks& ranks) {
  options.ranks = ranks;
  if (options.row_weights.defined()) options.row_weights = own_rows(options.row_weights, ranks);
  return fit_mixture(own_rows(rows, ranks), options);
}

// A table that the search sees whole leaves no room even for rounding.
void check_ranks(const Tensor& rows, const FitOptions& options, int size) {
  const MixtureFit alone = fit_mixture(rows, options);
  const double tolerance = alone.search_rows == alone.rows ? 0 : 1e-10;
  const auto fits =
      on_ranks(size, [&](const Ranks& ranks) { return fit_own_rows(rows, options, ranks); });
  for (const MixtureFit& fit : fits) {
    CHECK(fit.log_likelihood == Approx(alone.log_likelihood).epsilon(tolerance));
    CHECK(fit.mixture.means().to_vector() == fits[0].mixture.means().to_vector());
    CHECK(fit.em_iterations == alone.em_iterations);
    CHECK(fit.rows == alone.rows);
    CHECK(fit.missing_cells == alone.missing_cells);
    CHECK(fit.notes == alone.notes);
  }
}

Tensor some_rows(std::int64_t count, std::int64_t columns) {
  Rng rng(4);
  return random_mixture(Covariance::full, 3, columns, 2, rng).sample(count, rng).rows;
}

TEST_CASE("ranks agree with one process for every method and type", "[ranks]") {
  const Tensor rows = some_rows(2503, 3);
  for (const Covariance type : all_types) {
    for (const FitMethod method : {FitMethod::em, FitMethod::moments}) {
      INFO(to_string(type));
      check_ranks(rows,
                  {.components = 3,
                   .covariances = {type},
                   .method = method,
                   .moments = {.iterations = 10, .batch = type == Covariance::diagonal ? 50 : 0},
                   .search_rows = 200},
                  method == FitMethod::em ? 2 : 3);
    }
  }
  check_ranks(rows, {.most_components = 3, .covariances = {Covariance::tied}, .search_rows = 60},
              2);
}

TEST_CASE("ranks that divide the search's passes keep its every bit", "[ranks]") {
  check_ranks(some_rows(2600, 20),
              {.components = 3,
               .covariances = {Covariance::spherical},
               .moments = {.iterations = 5},
               .iterations = 4},
              3);
}

TEST_CASE("ranks agree on a default fit, with skew, gaps, weights and a wild cell", "[ranks]") {
  Rng rng(2);
  Tensor rows = with_gaps(exp(some_rows(500, 2) / 2), 0.05, rng);
  rows.mutable_values<double>()[901] = 1e9;
  FitOptions options{.most_components = 3, .row_weights = 1 + rand({500}, rng, DType::f64)};
  check_ranks(rows, options, 3);
  options.search_rows = 200;
  options.memory = 0;
  check_ranks(rows, options, 2);
  options.time_limit = 1e-9;
  const auto hurried =
      on_ranks(2, [&](const Ranks& ranks) { return fit_own_rows(rows, options, ranks); });
  CHECK(has_note(hurried[1], "time limit"));
  CHECK(identical(hurried[0].mixture.means(), hurried[1].mixture.means()));
}

TEST_CASE("ranks agree on weights, and on gaps that only one of them has", "[ranks]") {
  Rng rng(1);
  const Tensor rows = concatenate({some_rows(700, 3), with_gaps(some_rows(301, 3), 0.3, rng)}, 0);
  FitOptions options{.components = 2,
                     .covariances = {Covariance::tied},
                     .method = FitMethod::em,
                     .search_rows = 100,
                     .row_weights = relu(randn({1001}, rng, DType::f64) + 1)};
  check_ranks(rows, options, 2);
  options.memory = 0;
  check_ranks(rows, options, 3);
}

TEST_CASE("ranks find rare distinct rows, and cope with fewer rows than ranks", "[ranks]") {
  Tensor rows = zeros({900, 1}, DType::f64);
  for (const int row : {5, 400, 401, 899}) rows.mutable_values<double>()[row] = 1 + row % 2;
  check_ranks(rows, {.components = 3, .method = FitMethod::em, .search_rows = 10}, 2);
  check_ranks(reals({2, 2}, {1, 2, 4, 3}), {}, 3);
}

TEST_CASE("ranks refuse different options, and number rows as in the whole table", "[ranks]") {
  const Tensor rows = some_rows(30, 2);
  const auto failure_with = [&](const std::function<void(FitOptions&, int)>& change) {
    return failures_on_ranks(2, [&](const Ranks& ranks) {
      FitOptions options{.components = 2, .row_weights = ones({30}, DType::f64)};
      change(options, ranks.rank());
      fit_own_rows(rows, options, ranks);
    })[0];
  };
  CHECK_THAT(failure_with([](FitOptions& options, int rank) { options.seed = rank; }),
             ContainsSubstring("seed differs between ranks: 0 on rank 0, but 1 on rank 1"));
  CHECK_THAT(failure_with([](FitOptions& options, int) {
               options.row_weights.mutable_values<double>()[24] = -1;
             }),
             ContainsSubstring("the weight of row 25 is -1"));
}

}  // namespace
}  // namespace polyad::testing
