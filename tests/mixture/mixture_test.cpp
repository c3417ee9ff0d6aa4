#include "mixture/helpers.hpp"
#include "plot/mixture/charts.hpp"
#include "support/files.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("Samples have the mixture's weights, means and covariances", "[mixture]") {
  Rng rng(1);
  for (const Covariance type : all_types) {
    const Mixture mixture = random_mixture(type, 2, 3, 2, rng);
    const auto [rows, clusters] = mixture.sample(20000, rng);
    const Tensor members = one_hot(clusters, 2, DType::f64);
    CHECK(relative_error(mean(members, 0), mixture.weights()) < 0.03);
    const Tensor shares = transpose(members / sum(members, 0));
    CHECK(relative_error(matmul(shares, rows), mixture.means()) < 0.03);
    const Tensor offsets = reshape(rows - gather(mixture.means(), clusters), {-1, 3, 1});
    const Tensor scatter = matmul(shares, reshape(offsets * transpose(offsets), {-1, 9}));
    CHECK(relative_error(reshape(scatter, {2, 3, 3}), mixture.full_covariances()) < 0.06);
  }
}

TEST_CASE("Every way of scoring agrees, however far out a row is", "[mixture]") {
  Rng rng(2);
  const Mixture mixture = random_mixture(Covariance::full, 3, 2, 2, rng);
  const Tensor rows = mixture.sample(700, rng).rows;
  const MixturePrediction prediction = mixture.predict(rows);
  std::vector<double> log_densities(700), probabilities(2100);
  mixture.score(rows.values<double>(), log_densities, probabilities);
  CHECK(log_densities == prediction.log_densities.to_vector());
  CHECK(probabilities == prediction.probabilities.to_vector());
  CHECK(relative_error(mixture.log_density(cast(rows, DType::f32)), prediction.log_densities) <
        1e-6);
  CHECK(mixture.predict(zeros({0, 2})).clusters.size() == 0);

  const MixturePrediction far = mixture.predict(reals({1, 2}, {1e300, -1e300}));
  CHECK(std::isfinite(far.log_densities.item()));
  CHECK(sum(far.probabilities).item() == Approx(1));
}

TEST_CASE("A saved mixture loads unchanged, in scikit-learn's shapes", "[mixture]") {
  const TemporaryFolder folder;
  Rng rng(4);
  const Shape shapes[] = {{2, 3, 3}, {3, 3}, {2, 3}, {2}};
  const std::int64_t parameters[] = {19, 13, 13, 9};
  for (const Covariance type : all_types) {
    Mixture mixture = random_mixture(type, 2, 3, 2, rng);
    if (type != Covariance::tied) mixture.set_anomaly_threshold(-1.0 / 3);
    if (type != Covariance::tied) mixture.set_columns({"a", "b, \"c\"", "é"});
    mixture.set_anomaly_weight(0.125);
    save_mixture(folder.path("m"), mixture);
    const Mixture loaded = load_mixture(folder.path("m"));
    CHECK(loaded.covariances().shape() == shapes[static_cast<int>(type)]);
    CHECK(loaded.free_parameters() == parameters[static_cast<int>(type)]);
    CHECK(loaded.anomaly_weight() == 0.125);
    CHECK(loaded.columns() == mixture.columns());
    CHECK(loaded.anomaly_threshold() == mixture.anomaly_threshold());
    const Tensor rows = mixture.sample(5, rng).rows;
    CHECK(identical(loaded.log_density(rows), mixture.log_density(rows)));
  }
}

TEST_CASE("Format version 1 stores the simpler covariances in shapes of their own", "[mixture]") {
  const auto densities = [](const char* type, const Tensor& covariances) {
    ModelFile file = read_model_file(source_path("tests/mixture/format_1.safetensors"));
    file.metadata["covariance_type"] = type;
    file.tensors["covariances"] = covariances;
    return load_mixture(file).log_density(reals({2, 2}, {1, 10, 6, 3})).to_vector();
  };
  const auto check = [&](const char* type, const Tensor& stored, const Tensor& in_full) {
    CHECK(relative_error(densities(type, stored), densities("full", in_full)) < 1e-13);
  };
  check("tied", reals({2, 2}, {2, 1, 1, 3}), reals({2, 2, 2}, {2, 1, 1, 3, 2, 1, 1, 3}));
  check("diag", reals({2, 2}, {2, 3, 4, 5}), reals({2, 2, 2}, {2, 0, 0, 3, 4, 0, 0, 5}));
  check("spherical", reals({2}, {2, 3}), reals({2, 2, 2}, {2, 0, 0, 2, 3, 0, 0, 3}));
}

TEST_CASE("A mixture of format version 1 opens, and a damaged one says so", "[mixture]") {
  const ModelFile file = read_model_file(source_path("tests/mixture/format_1.safetensors"));
  const Mixture mixture = load_mixture(file);
  const MixturePrediction found = mixture.predict(reals({3, 2}, {1, 10, 6, 3, 4, 7.5}));
  CHECK(mixture.columns() == std::vector<std::string>{"width", "height"});
  // From SciPy, on the file's tensors.
  CHECK(relative_error(found.log_densities.to_vector(),
                       {-2.60567177711712, -2.846387169374556, -10.34670227971706}) < 1e-13);
  CHECK(found.anomalies.to_vector() == std::vector<double>{0, 0, 1});

  const std::pair<const char*, Tensor> faults[] = {
      {"weights", reals({2}, {1, -1})},
      {"weights", ones({3})},
      {"means", full({2, 2}, NAN)},
      {"covariances", ones({2, 2})},
      {"covariances", reals({2, 2, 2}, {1, 2, 2, 1, 1, 0, 0, 1})},
      {"covariances", reals({2, 2, 2}, {1, 0.5, 0, 1, 1, 0, 0, 1})}};
  for (const auto& [name, values] : faults) {
    ModelFile damaged = file;
    damaged.tensors[name] = values;
    CHECK_REJECTS(load_mixture(damaged), "format_1.safetensors", "damaged");
  }
  for (const char* key : {"covariance_type", "columns", "anomaly_threshold"}) {
    ModelFile damaged = file;
    damaged.metadata[key] = "[\"x\"]";
    CHECK_REJECTS(load_mixture(damaged), "damaged");
  }
  CHECK_REJECTS(mixture.predict(ones({4, 3})), "[4, 3]", "[count, 2]");
  CHECK_REJECTS(mixture.predict(full({1, 2}, INFINITY)), "infinite");
  CHECK_REJECTS(Mixture().components(), "undefined");
}

TEST_CASE("A plot keeps the bulk in view, and marks the rows beyond its edge", "[mixture]") {
  Rng rng(6);
  const Tensor rows =
      concatenate({randn({300, 2}, rng, DType::f64), reals({2, 2}, {900, 0, 1, -700})}, 0);
  const Mixture mixture = fit_mixture(rows, {.components = 1}).mixture;
  const Chart chart = mixture::mixture_chart(mixture, rows);
  CHECK(chart.x.high.value_or(HUGE_VAL) < 6);
  CHECK(chart.y.low.value_or(-HUGE_VAL) > -6);
  CHECK(chart.series.back().label == "2 beyond the edge");
  CHECK_THAT(mixture::mixture_chart(mixture, rows, {0}).x.label, ContainsSubstring("1 beyond"));
}

TEST_CASE("A plot's density holds under heavy tails and a transform", "[mixture]") {
  const Mixture mixture(ones({1}), reals({1, 1}, {1}), reals({1}, {0.3}), Covariance::spherical,
                        {.degrees_of_freedom = 4, .transforms = {{-1, 1, 50}}});
  const Chart chart = mixture::mixture_chart(mixture, reals({4, 1}, {-0.5, 1, 3, 9}));
  REQUIRE(chart.series.at(1).points.size() > 100);
  for (const Point& point : chart.series[1].points) {
    CHECK(std::log(point.y) == Approx(mixture.log_density(reals({1, 1}, {point.x})).item()));
  }
}

TEST_CASE("A plot's ellipses and densities are the mixture's own", "[mixture]") {
  Rng rng(5);
  const Mixture mixture = random_mixture(Covariance::full, 1, 3, 2, rng);
  const Tensor rows = mixture.sample(3000, rng).rows;
  const std::vector<Point> outline =
      mixture::mixture_chart(mixture, rows, {2, 0}).series.back().points;
  const auto height = [&](double third, double first) {
    return mixture.log_density(reals({1, 3}, {first, NAN, third})).item();
  };
  const double peak = height(mixture.means().at({0, 2}), mixture.means().at({0, 0}));
  REQUIRE(outline.size() > 8);
  for (const Point& point : outline) CHECK(height(point.x, point.y) == Approx(peak - 2));

  const Chart density = mixture::mixture_chart(mixture, rows, {1});
  for (const Point& point : density.series.at(1).points) {
    CHECK(std::log(point.y) ==
          Approx(mixture.log_density(reals({1, 3}, {NAN, point.x, NAN})).item()));
  }

  // On principal axes, the rows are uncorrelated, and spread most along the first.
  const Chart principal = mixture::mixture_chart(mixture, rows);
  double first = 0, second = 0, cross = 0;
  for (const Point& point : principal.series.front().points) {
    first += point.x * point.x;
    second += point.y * point.y;
    cross += point.x * point.y;
  }
  CHECK(first > second);
  CHECK(std::abs(cross) < 0.05 * first);
}
