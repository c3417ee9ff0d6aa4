#include <numbers>

#include "backend/kernels.hpp"
#include "backend/linalg.hpp"
#include "mixture/helpers.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// A Gaussian after seeing a row's cells, one at a time, as a Kalman filter would.
struct Conditioned {
  std::vector<double> mean, covariance;
  double log_density = 0;

  void observe(std::size_t c, double value) {
    const std::size_t size = mean.size();
    const std::vector<double> link(&covariance[c * size], &covariance[c * size] + size);
    const double surprise = value - mean[c];
    log_density -= (surprise * surprise / link[c] + std::log(2 * std::numbers::pi * link[c])) / 2;
    for (std::size_t i = 0; i < size; ++i) {
      mean[i] += link[i] * surprise / link[c];
      for (std::size_t j = 0; j < size; ++j)
        covariance[i * size + j] -= link[i] * link[j] / link[c];
    }
  }
};

// [rows, k], [rows, k, n] and [rows, k, n, n]
std::array<Tensor, 3> condition(const Mixture& mixture, const Tensor& rows) {
  const std::int64_t count = mixture.components(), size = mixture.dimensions();
  std::vector<Conditioned> priors;
  for (std::int64_t j = 0; j < count; ++j) {
    priors.push_back({slice(mixture.means(), 0, j, j + 1).to_vector(),
                      slice(mixture.full_covariances(), 0, j, j + 1).to_vector(),
                      std::log(mixture.weights().at({j}))});
  }
  std::vector<double> scores, means, covariances;
  for (std::int64_t row = 0; row < rows.shape()[0]; ++row) {
    for (Conditioned each : priors) {
      for (std::int64_t c = 0; c < size; ++c) {
        if (!std::isnan(rows.at({row, c}))) each.observe(c, rows.at({row, c}));
      }
      scores.push_back(each.log_density);
      means.insert(means.end(), each.mean.begin(), each.mean.end());
      covariances.insert(covariances.end(), each.covariance.begin(), each.covariance.end());
    }
  }
  const std::int64_t length = rows.shape()[0];
  return {tensor({length, count}, std::span<const double>(scores)),
          tensor({length, count, size}, std::span<const double>(means)),
          tensor({length, count, size, size}, std::span<const double>(covariances))};
}

Mixture textbook_step(const Mixture& mixture, const Tensor& rows, const Tensor& row_weights) {
  const std::int64_t count = mixture.components(), size = mixture.dimensions();
  const auto [scores, filled, uncertainty] = condition(mixture, rows);
  const Tensor responsibilities = softmax(scores) * reshape(row_weights, {-1, 1});
  const Tensor counts = sum(responsibilities, 0);
  const Tensor means = sum(reshape(responsibilities / counts, {-1, count, 1}) * filled, 0);
  const Tensor column = reshape(filled - means, {-1, count, size, 1});
  const Tensor own = sum(reshape(responsibilities / counts, {-1, count, 1, 1}) *
                             (column * transpose(column) + uncertainty),
                         0);
  const Tensor variances = sum(own * eye(size, DType::f64), 2);
  const Tensor choices[] = {own, sum(own * reshape(counts / sum(counts), {-1, 1, 1}), 0), variances,
                            mean(variances, 1)};
  const Covariance type = mixture.covariance_type();
  return {counts, means, choices[static_cast<int>(type)], type};
}

// Compares them through their densities, so that the order of the components does not matter.
double difference(const Mixture& first, const Mixture& second, const Tensor& rows) {
  return max(abs(first.log_density(rows) - second.log_density(rows))).item();
}

}  // namespace

TEST_CASE("Densities and one EM step match the textbook, with gaps and weights", "[mixture]") {
  Rng rng(1);
  for (const Covariance type : all_types) {
    for (const auto& [size, missing] : {std::pair(1, 0.0), {5, 0.0}, {7, 0.25}}) {
      INFO(to_string(type) << ", " << size << " columns, missing " << missing);
      const Mixture start = random_mixture(type, 3, size, 1, rng);
      const Tensor rows = with_gaps(1.2 * start.sample(310, rng).rows + 0.1, missing, rng);
      const Tensor weights = 0.5 + rand({310}, rng, DType::f64);
      const Tensor scores = condition(start, rows)[0];
      const MixturePrediction prediction = start.predict(rows);
      CHECK(relative_error(prediction.log_densities, logsumexp(scores)) < 1e-12);
      CHECK(relative_error(prediction.probabilities, softmax(scores)) < 1e-12);
      CHECK(identical(prediction.clusters, argmax(scores)));

      const MixtureFit fit =
          fit_mixture(rows, {.start = start, .iterations = 1, .row_weights = weights});
      const Mixture expected = textbook_step(start, rows, weights);
      CHECK(difference(fit.mixture, expected, rows) < 1e-9);
      CHECK(fit.log_likelihood ==
            Approx(sum(weights * expected.log_density(rows)).item()).epsilon(1e-11));
      CHECK(fit.em_iterations == 1);
    }
  }
}

TEST_CASE("EM never loses likelihood, and ends at a fixed point", "[mixture]") {
  Rng rng(2);
  for (const Covariance type : all_types) {
    INFO(to_string(type));
    const Tensor rows = random_mixture(type, 3, 3, 1.5, rng).sample(400, rng).rows;
    FitOptions options{.start = random_mixture(type, 3, 3, 1, rng), .regularization = 0.2};
    double before = -HUGE_VAL;
    for (const int iterations : {0, 1, 2, 3, 5, 8, 13, 30}) {
      options.iterations = iterations;
      const double after = fit_mixture(rows, options).log_likelihood;
      CHECK(after >= before - 1e-9);
      before = after;
    }
    const MixtureFit fit = fit_mixture(rows, {.start = options.start});
    CHECK(fit.converged);
    const Mixture next = textbook_step(fit.mixture, rows, ones({400}, DType::f64));
    CHECK(sum(next.log_density(rows)).item() - fit.log_likelihood < 1e-5);
  }
}

TEST_CASE("The floor holds in every direction, and leaves the others alone", "[mixture]") {
  Rng rng(3);
  const Tensor line = randn({200, 1}, rng, DType::f64);
  const Tensor rows = concatenate({line, -1000 * line}, 1);
  const Tensor deviations = sqrt(mean(square(rows - mean(rows, 0)), 0));
  const Mixture mixture =
      fit_mixture(rows,
                  {.components = 1, .covariances = {Covariance::full}, .regularization = 0.01})
          .mixture;
  const Tensor correlation = mixture.covariances() / deviations / reshape(deviations, {2, 1});
  CHECK(relative_error(symmetric_eigen(correlation.values<double>(), 2).values, {2, 0.01}) < 1e-10);
}

TEST_CASE("A row's weight counts like copies of it", "[mixture]") {
  Rng rng(4);
  const Mixture truth = random_mixture(Covariance::full, 2, 3, 2, rng);
  const Tensor rows = truth.sample(300, rng).rows;
  const Tensor weights = concatenate({zeros({100}), ones({100}), full({100}, 2)}, 0);
  const Tensor copies = concatenate({slice(rows, 0, 100, 300), slice(rows, 0, 200, 300)}, 0);
  const MixtureFit weighted = fit_mixture(rows, {.start = truth, .row_weights = weights});
  const MixtureFit copied = fit_mixture(copies, {.start = truth});
  CHECK(weighted.rows == 200);
  CHECK(difference(weighted.mixture, copied.mixture, rows) < 1e-3);
  CHECK(weighted.bic == Approx(copied.bic).epsilon(1e-8));
}

TEST_CASE("Streamed rows give the same mixture as held ones", "[mixture]") {
  Rng rng(5);
  for (const Covariance type : all_types) {
    const Mixture truth = random_mixture(type, 3, 2, 4, rng);
    const Tensor rows =
        with_gaps(truth.sample(2000, rng).rows, type == Covariance::tied ? 0 : 0.1, rng);
    FitOptions options{.start = truth, .row_weights = 2 * rand({2000}, rng)};
    const MixtureFit whole = fit_mixture(rows, options);
    options.search_rows = 300;
    const MixtureFit held = fit_mixture(rows, options);
    options.memory = 0;
    const MixtureFit streamed = fit_mixture(rows, options);
    CHECK(streamed.search_rows == 300);
    CHECK(difference(streamed.mixture, held.mixture, rows) < 1e-9);
    CHECK(streamed.log_likelihood == Approx(whole.log_likelihood).epsilon(1e-6));
  }
}

TEST_CASE("One seed gives the same mixture at any thread count", "[mixture]") {
  Rng rng(6);
  const Tensor rows = random_mixture(Covariance::full, 2, 24, 2, rng).sample(2400, rng).rows;
  const auto fit_on = [&](int threads) {
    const RuntimeScope scope(std::string(active_kernels()), threads);
    return fit_mixture(rows, {.components = 3,
                              .covariances = {Covariance::full},
                              .moments = {.iterations = 5},
                              .iterations = 2,
                              .seed = 9})
        .mixture;
  };
  const Mixture single = fit_on(1);
  const Mixture other = fit_on(5);
  CHECK(identical(other.means(), single.means()));
  CHECK(identical(other.covariances(), single.covariances()));
}
