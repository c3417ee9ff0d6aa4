// Inputs that are known to break mixture programs.
#include "mixture/helpers.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Tensor normals(const Shape& shape, Rng& rng) { return randn(shape, rng, DType::f64); }

MixtureFit fit(const Tensor& rows, std::int64_t count, Covariance type = Covariance::full) {
  return fit_mixture(rows, {.components = count, .covariances = {type}});
}

Tensor clusters(const Tensor& rows, std::int64_t count, Covariance type = Covariance::full) {
  return fit(rows, count, type).mixture.predict(rows).clusters;
}

MixtureSample three_groups(std::uint64_t seed) {
  Rng rng(seed);
  return Mixture(reals({3}, {3, 2, 1}), reals({3, 3}, {0, 0, 0, 7, 5, 0, 0, 6, 8}),
                 reals({3}, {1, 1, 1}), Covariance::spherical)
      .sample(240, rng);
}

}  // namespace

TEST_CASE("f32 values of 9999 and 0 give positive variances", "[mixture]") {
  const Tensor rows = concatenate({full({60, 1}, 9999), zeros({40, 1})}, 0);
  for (const Covariance type : all_types) {
    const Mixture mixture = fit(rows, 2, type).mixture;
    CHECK(min(mixture.covariances()).item() > 0);
    CHECK(relative_error(mixture.means(), reals({2, 1}, {9999, 0})) < 1e-12);
  }
}

TEST_CASE("Two distinct rows cannot make five components", "[mixture]") {
  const Tensor rows = reshape(broadcast_to(reals({2, 2}, {1, 2, 3, 5}), {500, 2, 2}), {-1, 2});
  CHECK_REJECTS(fit(rows, 5), "only 2 distinct rows", "5 components");
  CHECK(fit_mixture(rows).mixture.components() == 2);
  // A rare row counts even if the sample misses it.
  const Tensor more = concatenate({rows, reals({1, 2}, {9, 0})}, 0);
  CHECK(fit_mixture(more, {.components = 3, .search_rows = 10}).mixture.components() == 3);
  CHECK(std::isfinite(fit_mixture(reals({1, 2}, {1, 2})).log_likelihood));
}

TEST_CASE("Copies of one value get their own component, with a floored variance", "[mixture]") {
  Rng rng(1);
  const Tensor bulk = normals({100, 1}, rng);
  for (const double value : {10.0, 1e4}) {
    const Mixture mixture =
        fit(concatenate({bulk, full({10, 1}, value, DType::f64)}, 0), 2).mixture;
    CHECK(relative_error(mixture.weights(), reals({2}, {10.0 / 11, 1.0 / 11})) < 1e-9);
    CHECK(mixture.covariances().at({0, 0, 0}) == Approx(mean(square(bulk - mean(bulk))).item()));
    CHECK(mixture.covariances().at({1, 0, 0}) > 1e-7);
    CHECK(mixture.covariances().at({1, 0, 0}) < 0.25);
  }
}

TEST_CASE("Units and shifts do not change the clusters", "[mixture]") {
  Rng rng(2);
  const Tensor rows = random_mixture(Covariance::full, 3, 3, 1.5, rng).sample(300, rng).rows;
  const Tensor changed = rows * reals({3}, {1e6, 1, 1e-6}) + reals({3}, {0, 1e9, 0});
  for (const Covariance type : {Covariance::full, Covariance::tied, Covariance::diagonal}) {
    const MixtureFit plain = fit(rows, 3, type);
    const MixtureFit scaled = fit(changed, 3, type);
    CHECK(scaled.log_likelihood == Approx(plain.log_likelihood).epsilon(1e-7));
    CHECK(
        identical(scaled.mixture.predict(changed).clusters, plain.mixture.predict(rows).clusters));
    CHECK(identical(scaled.mixture.predict(changed).anomalies,
                    plain.mixture.predict(rows).anomalies));
  }
}

TEST_CASE("Constant, nearly constant and coded columns do not decide the clusters", "[mixture]") {
  const auto [rows, truth] = three_groups(3);
  Tensor extra = full({240, 3}, 7, DType::f64);
  for (int row = 0; row < 240; ++row) {
    extra.mutable_values<double>()[3 * row + 1] += row % 30 == 0 ? 1 : 0;
    extra.mutable_values<double>()[3 * row + 2] += row % 3;
  }
  const Tensor wider = concatenate({rows, extra}, 1);
  for (const Covariance type : all_types) {
    const MixtureFit result = fit(wider, 3, type);
    CHECK(std::isfinite(result.log_likelihood));
    CHECK(has_note(result, "constant, and so of no use to the clusters: column_4"));
    CHECK(agreement(result.mixture.predict(wider).clusters, truth) > 0.98);
  }
  // Without the guard, the likelihood prefers spikes on the repeated values.
  const Mixture spiky =
      fit_mixture(wider,
                  {.components = 3, .covariances = {Covariance::diagonal}, .regularization = 1e-9})
          .mixture;
  CHECK(agreement(spiky.predict(wider).clusters, truth) < 0.9);
}

TEST_CASE("Sparse columns neither decide the clusters nor widen the other columns", "[mixture]") {
  const auto [rows, truth] = three_groups(4);
  Rng rng(4);
  const Tensor wider = concatenate({rows, relu(normals({240, 4}, rng) - 0.5)}, 1);
  const Mixture mixture = fit(wider, 3, Covariance::diagonal).mixture;
  CHECK(agreement(mixture.predict(wider).clusters, truth) > 0.95);
  CHECK(max(slice(mixture.covariances(), 1, 0, 3)).item() < 1.6);
}

TEST_CASE("Sparse columns leave the detail of well separated clusters", "[mixture]") {
  Rng rng(10);
  const MixtureSample tight = Mixture(ones({3}), reals({3, 2}, {0, 0, 1, 0, 10, 10}),
                                      full({3}, 0.0225), Covariance::spherical)
                                  .sample(450, rng);
  const Tensor rows = concatenate({tight.rows, relu(normals({450, 5}, rng) - 0.5)}, 1);
  CHECK(agreement(clusters(rows, 3, Covariance::tied), tight.clusters) > 0.98);
}

TEST_CASE("The floor of a repeated value binds only near it, and is reported", "[mixture]") {
  Rng rng(11);
  const Tensor rows = concatenate(
      {normals({300, 1}, rng), zeros({200, 1}, DType::f64), 8 + 0.05 * normals({100, 1}, rng)}, 0);
  const MixtureFit result = fit(rows, 3);
  CHECK(result.mixture.covariances().at({2, 0, 0}) == Approx(0.0025).epsilon(0.4));
  CHECK(has_note(result, "floor in column_1"));
}

TEST_CASE("An outlier that wins its own component is still an anomaly", "[mixture]") {
  const Tensor rows = concatenate({three_groups(12).rows, reals({1, 3}, {999, 0, 0})}, 0);
  for (const Covariance type : all_types) {
    const MixtureFit result =
        fit_mixture(rows, {.components = 4, .covariances = {type}, .regularization = 1e-6});
    CHECK(has_note(result, "cluster 3 has 1"));
    const Tensor flags = result.mixture.predict(rows).anomalies;
    CHECK(flags.at({240}) == 1);
    CHECK(sum(cast(flags, DType::f64)).item() <= 3);
  }
}

TEST_CASE("More columns than rows, and a thousand columns, give a finite model", "[mixture]") {
  Rng rng(5);
  const MixtureFit dense = fit(normals({12, 30}, rng), 2);
  CHECK(std::isfinite(dense.log_likelihood));
  CHECK(has_note(dense, "30 columns and only 12 rows"));

  const MixtureSample wide = random_mixture(Covariance::diagonal, 2, 1000, 1, rng).sample(60, rng);
  const Tensor rows = 1e3 * wide.rows;
  const MixtureFit result = fit_mixture(rows, {.components = 2, .method = FitMethod::em});
  CHECK(result.log_likelihood == Approx(sum(result.mixture.log_density(rows)).item()));
  CHECK(agreement(result.mixture.predict(rows).clusters, wide.clusters) == 1);
}

TEST_CASE("Parallel, elongated clusters are found and counted", "[mixture]") {
  for (const std::int64_t count : {2, 3, 5}) {
    Rng rng(count);
    Tensor means = zeros({count, 3}, DType::f64);
    for (std::int64_t j = 0; j < count; ++j)
      means.mutable_values<double>()[3 * j] = 9.0 * double(j);
    const MixtureSample sample =
        Mixture(ones({count}), means, reals({3, 3}, {1, 0, 0, 0, 2500, 0, 0, 0, 900}),
                Covariance::tied)
            .sample(120 * count, rng);
    const Tensor rows = matmul(sample.rows, reals({3, 3}, {2, 1, 2, -2, 2, 1, 1, 2, -2}) / 3);
    const Mixture mixture = fit_mixture(rows).mixture;
    CHECK(mixture.components() == count);
    CHECK(agreement(mixture.predict(rows).clusters, sample.clusters) > 0.99);
    CHECK(agreement(clusters(rows, count), sample.clusters) > 0.99);
  }
}

TEST_CASE("Overlapping groups of 300 and 100 run to convergence", "[mixture]") {
  Rng rng(6);
  const Tensor rows = concatenate({normals({300, 1}, rng), normals({100, 1}, rng) + 2}, 0);
  for (const FitMethod method : {FitMethod::automatic, FitMethod::em}) {
    FitOptions options{
        .components = 2, .covariances = {Covariance::full}, .method = method, .iterations = 10000};
    const MixtureFit result = fit_mixture(rows, options);
    const MixtureFit further = fit_mixture(
        rows,
        {.method = FitMethod::em, .start = result.mixture, .iterations = 3000, .tolerance = 0});
    CHECK(result.converged);
    CHECK(further.em_iterations == 3000);
    CHECK(further.log_likelihood - result.log_likelihood < 1e-3);
    options.iterations = 2;
    CHECK(has_note(fit_mixture(rows, options), "not converged"));
  }
}

TEST_CASE("A component that loses all its rows is reseeded, and reported", "[mixture]") {
  const auto [rows, truth] = three_groups(7);
  const Mixture start(ones({3}), reals({3, 3}, {0, 0, 0, 4, 5, 4, 900, 900, 900}), ones({3}),
                      Covariance::spherical);
  const MixtureFit result = fit_mixture(rows, {.start = start});
  CHECK(has_note(result, "reseeded"));
  CHECK(agreement(result.mixture.predict(rows).clusters, truth) > 0.98);
}

TEST_CASE("After restarts, the score and the model come from the best one", "[mixture]") {
  Rng rng(8);
  const Tensor rows = random_mixture(Covariance::diagonal, 9, 3, 4, rng).sample(400, rng).rows;
  double gained = 0;
  for (const std::uint64_t seed : {0, 1, 2}) {
    FitOptions options{.components = 9,
                       .covariances = {Covariance::diagonal},
                       .method = FitMethod::em,
                       .seed = seed};
    const MixtureFit one = fit_mixture(rows, options);
    options.restarts = 8;
    const MixtureFit best = fit_mixture(rows, options);
    CHECK(best.log_likelihood > one.log_likelihood - 0.5);
    CHECK(best.log_likelihood == Approx(sum(best.mixture.log_density(rows)).item()).epsilon(1e-10));
    gained += best.log_likelihood - one.log_likelihood;
  }
  CHECK(gained > 1);
}

TEST_CASE("Missing cells are counted, and do not make a row an anomaly", "[mixture]") {
  Rng rng(9);
  const auto [rows, truth] = three_groups(9);
  // In small units, a marginal density is far below the joint one.
  const Tensor gappy =
      concatenate({with_gaps(1e-6 * rows, 0.1, rng), full({1, 3}, NAN, DType::f64)}, 0);
  const MixtureFit result = fit(gappy, 3);
  std::int64_t gaps = 0;
  for (const double cell : gappy.to_vector()) gaps += std::isnan(cell);
  CHECK(result.missing_cells == gaps - 3 * (241 - result.rows));
  CHECK(has_note(result, "no value"));
  const MixturePrediction prediction = result.mixture.predict(gappy);
  CHECK(agreement(slice(prediction.clusters, 0, 0, 240), truth) > 0.85);
  CHECK(sum(cast(prediction.anomalies, DType::f64)).item() <= 3);
  CHECK(prediction.log_densities.at({240}) == 0);
  CHECK(relative_error(slice(prediction.probabilities, 0, 240, 241).to_vector(),
                       result.mixture.weights().to_vector()) < 1e-9);
}

TEST_CASE("Bad weights, options and values are refused", "[mixture]") {
  const Tensor rows = reals({3, 2}, {1, 2, 3, 5, 4, 4});
  CHECK_REJECTS(fit_mixture(rows, {.row_weights = ones({2})}), "[2]", "3 rows");
  CHECK_REJECTS(fit_mixture(rows, {.row_weights = reals({3}, {1, -2, 1})}), "row 2", "-2");
  CHECK_REJECTS(fit_mixture(rows, {.row_weights = reals({3}, {1, 1, NAN})}), "row 3", "missing");
  CHECK_REJECTS(fit_mixture(rows, {.row_weights = zeros({3})}), "all zero");
  CHECK_REJECTS(fit_mixture(rows, {.components = -1}), "components");
  CHECK_REJECTS(fit_mixture(rows, {.tolerance = NAN}), "tolerance");
  CHECK_REJECTS(fit_mixture(rows, {.moments = {.model = MomentModel::debiased}}),
                "known covariance");
  CHECK_REJECTS(fit_mixture(rows * reals({2}, {1, NAN})), "column_2", "no values");
  CHECK_REJECTS(fit_mixture(rows * reals({2}, {1e200, 1})), "column_1", "rescale");
  CHECK_REJECTS(fit_mixture(rows * reals({2}, {1, 1e-200})), "column_2", "rescale");
}
