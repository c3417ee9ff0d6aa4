#include "experiments/mixture/problems.hpp"
#include "mixture/helpers.hpp"
#include "mixture/search/split_merge.hpp"
#include "support/public_data.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// In nats per row, behind EM from the truth.
double shortfall(const MixtureFit& fit, const Mixture& truth, const Tensor& rows) {
  return (fit_mixture(rows, {.start = truth}).log_likelihood - fit.log_likelihood) /
         double(fit.rows);
}

Table public_table(const std::string& name, const std::vector<std::string>& columns = {}) {
  return read_table(public_data("tables/" + name), {.columns = columns});
}

Tensor public_classes(const std::string& name, std::size_t column) {
  const TextTable table = read_text_table(public_data("tables/" + name));
  std::map<std::string, double> codes;
  std::vector<double> classes;
  for (const std::string& cell : table.cells[column]) {
    classes.push_back(codes.emplace(cell, double(codes.size())).first->second);
  }
  return tensor({std::ssize(classes)}, std::span<const double>(classes));
}

}  // namespace

TEST_CASE("The default search finds overlapping components that plain EM misses", "[mixture]") {
  int plain_failures = 0;
  for (const std::uint64_t seed : {1, 2, 3}) {
    Rng rng(seed);
    const auto [truth, sample] = mixture::make_problem({40, 12, 2500, 0.06}, rng);
    FitOptions options{.components = 12, .covariances = {Covariance::diagonal}, .seed = seed};
    CHECK(shortfall(fit_mixture(sample.rows, options), truth, sample.rows) < 0.005);
    options.method = FitMethod::em;
    // Several starts, because the problem depends on the signs that the build's SVD chooses.
    for (; plain_failures == 0 && options.seed < seed + 5; ++options.seed) {
      plain_failures += shortfall(fit_mixture(sample.rows, options), truth, sample.rows) > 0.005;
    }
  }
  CHECK(plain_failures > 0);
}

TEST_CASE("Split-merge moves free two components that share one cluster", "[mixture]") {
  using namespace mixture;
  Rng rng(1);
  const Mixture truth(reals({3}, {1, 1, 1}), reals({3, 2}, {-1.2, 0, 0.6, 1, 0.6, -1}),
                      reals({3}, {0.02, 0.02, 0.02}), Covariance::spherical);
  const Rows rows = Rows::of_tensor(truth.sample(600, rng).rows);
  const Limits limits{{1e-6, 1e-6}, {1, 1}};
  const Problem problem{rows, limits};
  const EmRunner em = [&](Gaussians start, double /*to_beat*/) {
    return run_em(problem, std::move(start), {});
  };
  for (const Covariance type : {Covariance::full, Covariance::diagonal, Covariance::spherical}) {
    const auto solve_from = [&](const Tensor& means) {
      return em(with_type(to_gaussians(truth.weights(), means, truth.covariances(),
                                       Covariance::spherical, Scaling::identity(2)),
                          type),
                0);
    };
    const double best = solve_from(truth.means()).penalized_likelihood;
    const Solution stuck = solve_from(reals({3, 2}, {-1.2, 0.1, -1.2, -0.1, 0.6, 0}));
    CHECK(stuck.penalized_likelihood < best - 0.3);
    CHECK(split_and_merge(problem, stuck, 3, em, rng).penalized_likelihood ==
          Approx(best).margin(1e-3));
  }
}

TEST_CASE("Moments alone recover the parameters", "[mixture]") {
  Rng rng(2);
  const auto [truth, sample] = mixture::make_problem({6, 3, 6000, 0.04, true}, rng);
  const Tensor known = reals({}, {0.04});
  const auto error = [&, &truth = truth, &rows = sample.rows](Covariance type,
                                                              const MomentStartOptions& moments) {
    const NoGrad as_a_caller_might;
    const Mixture fitted = fit_mixture(rows, {.components = 3,
                                              .covariances = {type},
                                              .method = FitMethod::moments,
                                              .moments = moments,
                                              .iterations = 0})
                               .mixture;
    CHECK(fitted.covariance_type() == type);
    return mixture::errors_from(truth, fitted.weights(), fitted.means()).means;
  };
  for (const Covariance type : all_types) CHECK(error(type, {.iterations = 100}) < 0.04);
  CHECK(error(Covariance::diagonal, {.order = 3}) < 0.04);
  CHECK(error(Covariance::diagonal, {.order = 5}) < 0.06);
  CHECK(error(Covariance::diagonal, {.iterations = 600, .batch = 256}) < 0.04);
  const double debiased =
      error(Covariance::tied, {.model = MomentModel::debiased, .known_covariance = known});
  CHECK(debiased < 0.04);
  CHECK(error(Covariance::diagonal, {.model = MomentModel::means_only}) > 2 * debiased);
}

TEST_CASE("Full covariances are fitted by their moments, correlations included", "[mixture]") {
  Rng rng(3);
  const Mixture truth = random_mixture(Covariance::full, 2, 4, 2, rng);
  const Tensor rows = truth.sample(8000, rng).rows;
  const auto behind = [&](Covariance type) {
    const FitOptions options{
        .components = 2, .covariances = {type}, .method = FitMethod::moments, .iterations = 0};
    return shortfall(fit_mixture(rows, options), truth, rows);
  };
  CHECK(behind(Covariance::full) < 0.03);
  CHECK(behind(Covariance::diagonal) > 0.1);
}

TEST_CASE("BIC finds the count and the covariance type", "[mixture]") {
  Rng rng(4);
  for (const Covariance type : all_types) {
    const MixtureFit fit = fit_mixture(random_mixture(type, 3, 5, 3, rng).sample(1500, rng).rows);
    CHECK(fit.mixture.components() == 3);
    CHECK(fit.mixture.covariance_type() == type);
    for (const MixtureCandidate& other : fit.candidates)
      CHECK((other.doubtful || other.bic >= fit.bic));
  }
  CHECK(fit_mixture(randn({200, 2}, rng)).mixture.components() == 1);

  // Counts above ten are at first tried in steps of two or more.
  const auto [truth, sample] = mixture::make_problem({14, 13, 1300, 0.005, true}, rng);
  CHECK(fit_mixture(sample.rows, {.covariances = {Covariance::spherical}}).mixture.components() ==
        13);
  const MixtureFit capped =
      fit_mixture(sample.rows, {.most_components = 2, .covariances = {Covariance::spherical}});
  CHECK(has_note(capped, "more may fit better"));
}

TEST_CASE("Old Faithful has its published likelihood", "[mixture][public]") {
  NEEDS_PUBLIC_DATA();
  const Table table = public_table("faithful.csv");
  const MixtureFit two = fit_mixture(table, {.components = 2, .covariances = {Covariance::full}});
  CHECK(two.log_likelihood == Approx(-1130.26).margin(0.005).epsilon(0));
  CHECK(two.bic == Approx(2322.19).margin(0.005).epsilon(0));
}

TEST_CASE("Clusters agree with the classes of public tables", "[mixture][public]") {
  NEEDS_PUBLIC_DATA();
  const auto score = [](const std::string& name, std::size_t class_column, std::int64_t count) {
    const Table table = public_table(name);
    const Mixture mixture =
        fit_mixture(table, {.components = count, .covariances = {Covariance::full}}).mixture;
    return agreement(mixture.predict(table.to_tensor()).clusters,
                     public_classes(name, class_column));
  };
  CHECK(score("iris.csv", 5, 3) >= 0.90);
  CHECK(score("penguins.csv", 0, 3) >= 0.94);  // With the two rows that have no measurements.
  CHECK(score("DLBCL.csv", 3, 2) >= 0.94);
}
