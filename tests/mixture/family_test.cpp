// Student's t, factor covariances and transforms, against explicit formulas.
#include <numbers>

#include "backend/linalg.hpp"
#include "mixture/helpers.hpp"
#include "support/files.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

constexpr Covariance every_type[] = {Covariance::full, Covariance::tied, Covariance::diagonal,
                                     Covariance::spherical, Covariance::factor};

// From the whole covariance matrix of the row's observed cells.
double textbook_log_density(const Mixture& mixture, const Tensor& rows, std::int64_t row) {
  const Tensor covariances = mixture.full_covariances(), means = mixture.means();
  const double degrees = mixture.family().degrees_of_freedom;
  std::vector<std::int64_t> seen;
  for (std::int64_t c = 0; c < mixture.dimensions(); ++c) {
    if (!std::isnan(rows.at({row, c}))) seen.push_back(c);
  }
  const std::int64_t size = std::ssize(seen);
  const auto half = double(size) / 2;
  double total = 0;
  for (std::int64_t j = 0; j < mixture.components() && size > 0; ++j) {
    std::vector<double> root, whitened;
    for (const std::int64_t a : seen) {
      for (const std::int64_t b : seen) root.push_back(covariances.at({j, a, b}));
    }
    REQUIRE(cholesky(root, size));
    double distance = 0, height = mixture.weights().at({j});
    for (std::int64_t a = 0; a < size; ++a) {
      double rest = rows.at({row, seen[a]}) - means.at({j, seen[a]});
      for (std::int64_t b = 0; b < a; ++b) rest -= root[a * size + b] * whitened[b];
      distance += std::pow(whitened.emplace_back(rest / root[a * size + a]), 2);
      height /= root[a * size + a];
    }
    total += std::isinf(degrees)
                 ? height * std::exp(-distance / 2) / std::pow(2 * std::numbers::pi, half)
                 : height * std::tgamma(degrees / 2 + half) / std::tgamma(degrees / 2) /
                       std::pow(degrees * std::numbers::pi, half) *
                       std::pow(1 + distance / degrees, -degrees / 2 - half);
  }
  return size > 0 ? std::log(total) : 0;
}

// The same mixture with each parameter moved a little.
Mixture nudged(const Mixture& mixture, double step, std::uint64_t seed) {
  Rng rng(seed);
  const auto noise = [&](const Tensor& like) {
    return step * randn(like.shape(), rng, DType::f64);
  };
  MixtureFamily family = mixture.family();
  if (family.loadings.defined()) family.loadings = family.loadings + noise(family.loadings);
  Tensor change = noise(mixture.covariances());
  const Covariance type = mixture.covariance_type();
  if (type == Covariance::full || type == Covariance::tied) change = change + transpose(change);
  const Tensor means = mixture.means() + noise(mixture.means());
  return {mixture.weights() + noise(mixture.weights()), means, mixture.covariances() + change, type,
          family};
}

}  // namespace

TEST_CASE("Densities with heavy tails and factors match the textbook, with gaps", "[mixture]") {
  Rng rng(1);
  for (const Covariance type : every_type) {
    for (const double degrees : {3.0, 25.0, HUGE_VAL}) {
      INFO(to_string(type) << ", " << degrees << " degrees of freedom");
      const Mixture mixture = random_family(type, degrees, 5, rng);
      const Tensor rows = with_gaps(mixture.sample(20, rng).rows, 0.25, rng);
      const Tensor found = mixture.log_density(rows);
      for (std::int64_t row = 0; row < 20; ++row) {
        CHECK(found.at({row}) == Approx(textbook_log_density(mixture, rows, row)).epsilon(1e-10));
      }
    }
  }
}

TEST_CASE("EM with heavy tails and factors ends where the likelihood has no slope", "[mixture]") {
  Rng rng(2);
  for (const Covariance type : every_type) {
    for (const auto& [degrees, missing] : {std::pair(4.0, 0.0), {4.0, 0.15}, {HUGE_VAL, 0.15}}) {
      INFO(to_string(type) << ", " << degrees << " degrees of freedom, missing " << missing);
      const Mixture truth = random_family(type, degrees, 7, rng);
      const Tensor rows = with_gaps(truth.sample(500, rng).rows, missing, rng);
      const MixtureFit fit = fit_mixture(
          rows, {.start = truth, .iterations = 150, .regularization = 1e-9, .anomaly_share = 0});
      const auto slope = [&](const Mixture& at) {
        const auto total = [&](double step) {
          return sum(nudged(at, step, 3).log_density(rows)).item();
        };
        return std::abs(total(1e-6) - total(-1e-6)) / 2e-6;
      };
      CHECK(fit.log_likelihood == Approx(sum(fit.mixture.log_density(rows)).item()));
      CHECK(slope(fit.mixture) < 0.5);
      CHECK(fit.log_likelihood > sum(truth.log_density(rows)).item());
    }
  }
}

TEST_CASE("A transformed density sums to 1 in the data's units, and its draws follow it",
          "[mixture]") {
  Rng rng(3);
  for (const double width : {0.5, -0.5}) {
    const Mixture mixture(ones({1}), reals({1, 1}, {2 * width}), reals({1}, {0.2}),
                          Covariance::spherical,
                          {.degrees_of_freedom = 6, .transforms = {{0, width, 8}}});
    constexpr double step = 0.01;
    std::vector<double> places(20'000);
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = step * (double(i) - 9999.5);
    const Tensor grid = tensor({std::ssize(places), 1}, std::span<const double>(places));
    const std::vector<double> masses = (step * exp(mixture.log_density(grid))).to_vector();
    const std::vector<double> draws = mixture.sample(8000, rng).rows.to_vector();
    for (const double limit : {-5.0, -1.0, 0.0, 1.0, 5.0, 100.0}) {
      double below = 0;
      for (std::size_t i = 0; i < places.size(); ++i) below += places[i] < limit ? masses[i] : 0;
      const auto drawn = double(std::ranges::count_if(draws, [&](double x) { return x < limit; }));
      CHECK(below == Approx(drawn / 8000).margin(limit == 100 ? 1e-4 : 0.02));
    }
  }
}

TEST_CASE("Draws from factors and heavy tails have the mixture's covariance", "[mixture]") {
  Rng rng(4);
  const Mixture mixture(ones({1}), zeros({1, 3}), ones({1, 3}), Covariance::factor,
                        {.degrees_of_freedom = 12, .loadings = reals({1, 1, 3}, {2, -1, 0})});
  const Tensor rows = mixture.sample(20'000, rng).rows;
  CHECK(relative_error(matmul(transpose(rows), rows) / 20'000,
                       1.2 * reals({3, 3}, {5, -2, 0, -2, 2, 0, 0, 0, 1})) < 0.04);
}

TEST_CASE("A cluster's probability is that of its components, without the background",
          "[mixture]") {
  const Tensor means = reals({4, 1}, {0, 2, 9, 5}), variances = reals({4}, {1, 1, 1, 900});
  const Mixture mixture(ones({4}), means, variances, Covariance::spherical,
                        {.clusters = {0, 0, 1, MixtureFamily::background}});
  const MixturePrediction found = mixture.predict(reals({3, 1}, {1.5, 5.5, 70}));
  CHECK(mixture.clusters() == 2);
  CHECK(found.components.to_vector() == std::vector<double>{1, 3, 3});
  CHECK(found.clusters.to_vector() == std::vector<double>{0, 0, 1});
  CHECK(found.probabilities.at({1, 1}) == Approx(1 / (2 + std::exp((3.5 * 3.5 - 5.5 * 5.5) / 2))));
  for (const std::vector<std::int32_t>& wrong :
       {std::vector{0, 2, 2, 0}, {0, -1, 1, 1}, {0, 0}, {0, 1, 1, -2}}) {
    CHECK_REJECTS(Mixture(ones({4}), means, variances, Covariance::spherical, {.clusters = wrong}),
                  "cluster");
  }
}

TEST_CASE("A mixture of format version 2 opens whole, and a damaged one says so", "[mixture]") {
  const ModelFile file = read_model_file(source_path("tests/mixture/format_2.safetensors"));
  const TemporaryFolder folder;
  save_mixture(folder.path("again"), load_mixture(file));
  for (const Mixture& mixture : {load_mixture(file), load_mixture(folder.path("again"))}) {
    const MixturePrediction found = mixture.predict(reals({3, 3}, {6, 0, 1, 0, 1, 7, 3, 3, 400}));
    // From SciPy, on the file's tensors.
    CHECK(relative_error(found.log_densities.to_vector(),
                         {3.05039627619266, -2.11871196719947, -23.7351615538702}) < 1e-11);
    CHECK(relative_error(found.anomaly_scores.to_vector(),
                         {-0.0217308552033613, 0.594405856411023, 1400.83245239172}) < 1e-11);
    CHECK(relative_error(found.tail_probabilities.to_vector(),
                         {0.79684633160864, 0.366027186656945, 0}) < 1e-11);
    CHECK(found.clusters.to_vector() == std::vector<double>{1, 0, 0});
    CHECK(found.anomalies.to_vector() == std::vector<double>{0, 0, 1});
  }
  for (const auto& [name, values] : file.tensors) {
    INFO(name);
    ModelFile damaged = file;
    damaged.tensors[name] = full(values.shape(), NAN, DType::f64);
    CHECK_REJECTS(load_mixture(damaged), "damaged");
    damaged.tensors[name] = ones({97, 1}, DType::f64);
    CHECK_REJECTS(load_mixture(damaged), "damaged");
  }
}
