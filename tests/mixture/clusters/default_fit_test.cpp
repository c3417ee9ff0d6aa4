// Tables on which the likeliest Gaussian mixture gives the wrong clusters.
#include <numbers>

#include "backend/kernels.hpp"
#include "mixture/helpers.hpp"
#include "polyad/runtime.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// Row i belongs to group i % groups. cell(group, column) draws one cell.
template <class Cell>
MixtureSample table_of(std::int64_t rows, std::int64_t columns, int groups, const Cell& cell) {
  MixtureSample table{empty({rows, columns}, DType::f64), empty({rows}, DType::i32)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const int group = table.clusters.mutable_values<std::int32_t>()[row] = int(row % groups);
    for (int c = 0; c < columns; ++c)
      table.rows.mutable_values<double>()[row * columns + c] = cell(group, c);
  }
  return table;
}

MixtureSample blobs(std::int64_t rows, int groups, Rng& rng) {
  return table_of(rows, 2, groups,
                  [&](int group, int c) { return rng.normal() + (group == c + 1 ? 8 : 0); });
}

Mixture check_clusters(const MixtureSample& table, std::int64_t count,
                       const FitOptions& options = {}) {
  const Mixture mixture = fit_mixture(table.rows, options).mixture;
  CHECK(mixture.clusters() == count);
  CHECK(agreement(mixture.predict(table.rows).clusters, table.clusters) > 0.9);
  return mixture;
}

}  // namespace

TEST_CASE("Heavy tails, skew, saturation and flags do not shatter clusters", "[mixture]") {
  Rng rng(1);
  const Mixture heavy(ones({2}), reals({2, 2}, {0, 0, 20, 0}), ones({2}), Covariance::spherical,
                      {.degrees_of_freedom = 3});
  CHECK(check_clusters(heavy.sample(500, rng), 2).family().degrees_of_freedom <= 5.5);

  const MixtureSample skewed =
      table_of(400, 2, 2, [&](int group, int) { return std::exp(0.8 * rng.normal() + 4 * group); });
  const MixtureFit fit = fit_mixture(skewed.rows);
  CHECK(fit.mixture.family().transforms.size() == 2);
  CHECK(agreement(fit.mixture.predict(skewed.rows).clusters, skewed.clusters) > 0.97);
  CHECK(fit.log_likelihood == Approx(sum(fit.mixture.log_density(skewed.rows)).item()));

  for (int repeat = 0; repeat < 3; ++repeat) {
    check_clusters(table_of(600, 1, 2,
                            [&](int group, int) {
                              return std::clamp(rng.normal() + 1 + 5 * group, 0.0, 7.0);
                            }),
                   2);
  }
  check_clusters(table_of(400, 5, 2,
                          [&](int group, int c) {
                            return c < 2 ? rng.normal() + 5 * group : double(rng.below(2));
                          }),
                 2);
}

TEST_CASE("A curved cluster is made of several components, whether or not the count is given",
          "[mixture]") {
  Rng rng(2);
  double angle = 0;
  const MixtureSample moons = table_of(500, 2, 2, [&](int group, int c) {
    if (c == 0) angle += std::numbers::pi / 500;
    const double place = c == 0 ? std::cos(angle) : std::sin(angle);
    return (group == 0 ? place : 1 - 0.6 * c - place) + 0.06 * rng.normal();
  });
  CHECK(check_clusters(moons, 2).components() > 3);
  CHECK(check_clusters(moons, 2, {.components = 2}).components() > 3);
  const Mixture plain = fit_mixture(moons.rows, {.covariances = {Covariance::full}}).mixture;
  CHECK(plain.clusters() == plain.components());
  CHECK(std::isinf(plain.family().degrees_of_freedom));
}

TEST_CASE("A far blob that skews a column does not cut a curved cluster in two", "[mixture]") {
  Rng rng(3);
  double angle = 0;
  MixtureSample table = table_of(1600, 2, 4, [&](int group, int c) {
    if (c == 0) angle = std::numbers::pi * rng.uniform();
    return rng.normal() + (group == 0 ? -30 : 20 * (c == 0 ? std::cos(angle) : std::sin(angle)));
  });
  for (std::int32_t& group : table.clusters.mutable_values<std::int32_t>()) group = group > 0;
  check_clusters(table, 2, {.components = 2});
}

TEST_CASE("Noise under the clusters is background, and a tight cluster stays tight", "[mixture]") {
  Rng rng(3);
  const MixtureSample table = blobs(360, 3, rng);
  const Tensor noisy = concatenate({table.rows, 40 * rand({70, 2}, rng, DType::f64) - 16}, 0);
  const Mixture mixture = fit_mixture(noisy).mixture;
  CHECK(mixture.clusters() == 3);
  CHECK(agreement(mixture.predict(table.rows).clusters, table.clusters) > 0.98);

  const MixtureSample unequal = table_of(200, 2, 2, [&](int group, int) {
    return group == 0 ? rng.normal() : 9 + 0.01 * rng.normal();
  });
  const Tensor variances =
      sum(check_clusters(unequal, 2).full_covariances() * eye(2, DType::f64), 2);
  CHECK(min(variances).item() == Approx(1e-4).epsilon(0.35));
}

TEST_CASE("A wide cluster between two tight ones is no background", "[mixture]") {
  Rng rng(11);
  check_clusters(table_of(450, 10, 3,
                          [&](int group, int c) {
                            return group == 2 ? 2 * rng.normal()
                                              : 0.7 * rng.normal() + (c == 0 ? 8 * group - 4 : 0);
                          }),
                 3);
}

TEST_CASE("A small group that lies very far out is a cluster, and not wild", "[mixture]") {
  Rng rng(12);
  const Tensor rows = concatenate({randn({1200, 2}, rng), 500 + 8 * randn({20, 2}, rng)}, 0);
  for (const std::int64_t searched : {0, 100}) {
    const MixtureFit fit = fit_mixture(rows, {.search_rows = searched});
    CHECK(fit.rows == 1220);
    CHECK(fit.mixture.clusters() >= 2);
    CHECK(fit.mixture.weights().at({0}) == Approx(1200.0 / 1220).margin(0.002));
  }
}

TEST_CASE("Copies of the rows, and a few heavy weights, do not change the count", "[mixture]") {
  Rng rng(13);
  const MixtureSample few = blobs(40, 2, rng);
  CHECK(fit_mixture(reshape(broadcast_to(few.rows, {10, 40, 2}), {400, 2})).mixture.clusters() ==
        2);
  check_clusters(blobs(300, 3, rng), 3, {.row_weights = exp(2 * randn({300}, rng, DType::f64))});
}

TEST_CASE("The count passes a long rise of the BIC, and 40", "[mixture]") {
  Rng rng(4);
  const MixtureSample grid = table_of(49L * 15, 2, 49, [&](int group, int c) {
    return 9 * (c == 0 ? group % 7 : group / 7) + rng.normal();
  });
  check_clusters(grid, 49, {.covariances = {Covariance::tied}});
}

TEST_CASE("A few rows of one Gaussian are one cluster", "[mixture]") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Rng rng(seed);
    CHECK(fit_mixture(randn({15, 3}, rng)).mixture.clusters() == 1);
  }
}

TEST_CASE("Wild cells are left out and flagged, and take no cluster", "[mixture]") {
  Rng rng(5);
  MixtureSample table = blobs(240, 3, rng);
  table.rows.mutable_values<double>()[14] = 99'999'999;
  table.rows.mutable_values<double>()[41] = -700;
  for (const std::size_t memory : {std::size_t{1} << 20, std::size_t{0}}) {
    const MixtureFit fit =
        fit_mixture(table.rows, {.components = 3, .search_rows = 200, .memory = memory});
    const MixturePrediction found = fit.mixture.predict(table.rows);
    CHECK(has_note(fit, "in column_1, -700 in column_2"));
    CHECK(agreement(found.clusters, table.clusters) > 0.95);
    CHECK(found.anomalies.at({7}) + found.anomalies.at({20}) == 2);
    CHECK(fit_mixture(table.rows, {.start = fit.mixture}).rows == 238);
    const double wild = found.log_densities.at({7}) + found.log_densities.at({20});
    CHECK(fit.log_likelihood == Approx(sum(found.log_densities).item() - wild).epsilon(1e-2));
  }
}

TEST_CASE("Misplaced decimal points take no cluster from a given count", "[mixture]") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Rng rng(seed);
    MixtureSample table = blobs(450, 3, rng);
    table.rows = table.rows + 10;
    for (int row = 0; row < 8; ++row) table.rows.mutable_values<double>()[2L * row] *= 100;
    check_clusters(table, 3, {.components = 3});
  }
}

TEST_CASE("A cluster that the search's sample misses is found among all rows", "[mixture]") {
  Rng rng(6);
  const Tensor rare = randn({12, 2}, rng, DType::f64) + 25;
  const Tensor rows = concatenate({blobs(12'000, 2, rng).rows, rare}, 0);
  for (const std::uint64_t seed : {0, 1}) {
    const Mixture mixture = fit_mixture(rows, {.search_rows = 400, .seed = seed}).mixture;
    REQUIRE(mixture.clusters() == 3);
    CHECK(mixture.predict(rare).clusters.to_vector() == std::vector<double>(12, 2));
  }
}

TEST_CASE("Weights that are not counts do not change the count", "[mixture]") {
  Rng rng(7);
  const MixtureSample table = blobs(200, 2, rng);
  const Tensor uniform = rand({200}, rng, DType::f64);
  const Tensor whole = cast(cast(900 + 200 * uniform, DType::i32), DType::f64);
  for (const Tensor& weights : {uniform / sum(uniform), 900 + 200 * uniform, whole}) {
    check_clusters(table, 2, {.row_weights = weights});
    CHECK(
        has_note(fit_mixture(table.rows, {.components = 2, .row_weights = weights}), "not counts"));
  }
  // The bins of a histogram do have counts.
  std::vector<double> bins(30), counts(30);
  for (int i = 0; i < 30; ++i) {
    bins[i] = i;
    counts[i] = std::round(
        900 * (std::exp(-std::pow(i - 9, 2) / 12) + std::exp(-std::pow(i - 19, 2) / 12)));
  }
  const MixtureFit fit =
      fit_mixture(tensor({30, 1}, std::span<const double>(bins)),
                  {.row_weights = tensor({30}, std::span<const double>(counts))});
  CHECK(fit.mixture.clusters() == 2);
  CHECK_FALSE(has_note(fit, "not counts"));
}

TEST_CASE("A wide table gets factors of its own rank, with or without gaps", "[mixture]") {
  Rng rng(8);
  const Mixture truth(ones({2}), randn({2, 120}, rng), ones({2, 120}), Covariance::factor,
                      {.loadings = randn({2, 3, 120}, rng)});
  MixtureSample table = truth.sample(160, rng);
  for (const double missing : {0.0, 0.1}) {
    table.rows = with_gaps(table.rows, missing, rng);
    const MixtureFamily family = check_clusters(table, 2).family();
    REQUIRE(family.loadings.defined());
    CHECK(family.loadings.shape() == Shape{2, 3, 120});
    // Heavier tails would let a component collapse onto a few of its rows.
    CHECK(family.degrees_of_freedom > 8);
  }
}

TEST_CASE("A fit that runs out of time still gives a whole model", "[mixture]") {
  Rng rng(9);
  const MixtureSample table = blobs(300, 3, rng);
  for (const std::int64_t count : {0, 3}) {
    const MixtureFit fit = fit_mixture(table.rows, {.components = count, .time_limit = 1e-9});
    CHECK(has_note(fit, "time limit"));
    CHECK(fit.mixture.clusters() == std::max<std::int64_t>(count, 1));
    CHECK(fit.mixture.calibration() != nullptr);
    CHECK(fit.log_likelihood ==
          Approx(sum(fit.mixture.log_density(table.rows)).item()).epsilon(1e-4));
  }
  CHECK_FALSE(
      has_note(fit_mixture(table.rows, {.components = 3, .time_limit = 1e6}), "time limit"));
}

TEST_CASE("A default fit has the same bytes on any number of threads, and reports its progress",
          "[mixture]") {
  Rng rng(10);
  const Tensor rows = with_gaps(exp(blobs(700, 3, rng).rows / 3), 0.05, rng);
  const auto scores = [&](int threads) {
    const RuntimeScope scope(std::string(active_kernels()), threads);
    std::int64_t furthest = 0;
    const auto watch = [&](const Progress& now) {
      if (now.stage == "searching" && now.total == 100) furthest = std::max(furthest, now.done);
    };
    const Mixture mixture = fit_mixture(rows, {.most_components = 4, .progress = watch}).mixture;
    CHECK(furthest > 50);
    return mixture.predict(rows).tail_probabilities;
  };
  CHECK(identical(scores(1), scores(3)));
}
