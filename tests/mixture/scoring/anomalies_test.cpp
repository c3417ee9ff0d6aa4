#include "mixture/helpers.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

double share_below(const Tensor& values, double limit) {
  const std::vector<double> all = values.to_vector();
  return double(std::ranges::count_if(all, [&](double x) { return x < limit; })) /
         double(all.size());
}

}  // namespace

TEST_CASE("Tail probabilities hold on new rows, however much the mixture overfits", "[mixture]") {
  Rng rng(1);
  const Mixture truth = random_mixture(Covariance::full, 2, 16, 2, rng);
  const Tensor fitted = truth.sample(300, rng).rows, fresh = truth.sample(4000, rng).rows;
  for (const FitOptions& options :
       {FitOptions{.components = 2}, {.components = 2, .covariances = {Covariance::full}}}) {
    const Mixture mixture = fit_mixture(fitted, options).mixture;
    const MixturePrediction found = mixture.predict(fresh);
    CHECK(share_below(found.tail_probabilities, 0.5) == Approx(0.5).margin(0.1));
    CHECK(share_below(found.tail_probabilities, 0.1) == Approx(0.1).margin(0.045));
    CHECK(1 - share_below(found.anomalies, 1) ==
          Approx(share_below(found.tail_probabilities, 0.01)));
    CHECK(share_below(found.tail_probabilities, 0.01) < 0.025);
    CHECK(share_below(found.log_densities, mixture.anomaly_threshold()) < 0.025);
  }
}

TEST_CASE("Anomalies that have a component of their own still score highest", "[mixture]") {
  Rng rng(2);
  const Tensor normal = randn({380, 4}, rng), strange = 10 + 0.7 * randn({20, 4}, rng);
  const Mixture mixture = fit_mixture(concatenate({normal, strange}, 0)).mixture;
  REQUIRE(mixture.components() == 2);
  CHECK(share_below(mixture.predict(normal).anomaly_scores,
                    min(mixture.predict(strange).anomaly_scores).item()) > 0.99);
}

TEST_CASE("Gaps do not move the anomaly score, in any units", "[mixture]") {
  Rng rng(3);
  for (const double degrees : {4.0, HUGE_VAL}) {
    const Tensor rows =
        1e-4 * random_family(Covariance::full, degrees, 6, rng).sample(500, rng).rows;
    const Mixture mixture = fit_mixture(rows, {.components = 2}).mixture;
    const auto score = [&](const Tensor& some) {
      return mean(mixture.predict(some).anomaly_scores).item();
    };
    CHECK(score(with_gaps(rows, 0.3, rng)) == Approx(score(rows)).margin(0.3));
  }
}

TEST_CASE("A value that a column hardly ever holds is an anomaly", "[mixture]") {
  Rng rng(4);
  Tensor flag = zeros({1000, 1}, DType::f64);
  flag.mutable_values<double>()[5] = 1;
  const Tensor rows = concatenate({randn({1000, 2}, rng, DType::f64), flag}, 1);
  const Mixture mixture = fit_mixture(rows, {.components = 1}).mixture;
  CHECK(mixture.predict(rows).anomalies.at({5}) == 1);
  CHECK(mixture.explain(rows.values<double>().subspan(15, 3)) == std::vector<std::int64_t>{2});
}

TEST_CASE("A threshold on the density takes the place of the share", "[mixture]") {
  Rng rng(5);
  const Tensor rows = randn({200, 2}, rng);
  Mixture mixture = fit_mixture(rows, {.components = 1}).mixture;
  mixture.set_anomaly_threshold(-2.5);
  const MixturePrediction found = mixture.predict(rows);
  CHECK(1 - share_below(found.anomalies, 1) == Approx(share_below(found.log_densities, -2.5)));

  Mixture bare = fit_mixture(rows, {.components = 1, .anomaly_share = 0}).mixture;
  const MixturePrediction unjudged = bare.predict(rows);
  CHECK(share_below(unjudged.anomalies, 1) == 1);
  CHECK(identical(unjudged.anomaly_scores, -unjudged.log_densities));
  CHECK(std::isnan(unjudged.tail_probabilities.at({0})));
  CHECK_REJECTS(bare.set_anomaly_share(0.1), "no calibration");
}
