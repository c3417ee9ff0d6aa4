// A mixture's principal axes, and models with too many columns for a matrix of their squares.
#include "backend/linalg.hpp"
#include "mixture/gaussians.hpp"
#include "mixture/helpers.hpp"
#include "plot/mixture/charts.hpp"
#include "plot/mixture/principal_axes.hpp"
#include "polyad/runtime.hpp"
#include "support/files.hpp"

namespace polyad::testing {
namespace {

using namespace mixture;

Tensor correlation_of(const Mixture& model) {
  const Index size = model.dimensions();
  const Tensor weights = reshape(model.weights(), {-1, 1, 1});
  const Tensor means = reshape(model.means(), {-1, size, 1});
  const Tensor offsets = means - sum(weights * means, 0);
  const Tensor covariance =
      sum(weights * (model.full_covariances() + offsets * transpose(offsets)), 0);
  const Tensor deviations = sqrt(sum(covariance * eye(size, DType::f64), 0));
  return covariance / deviations / reshape(deviations, {size, 1});
}

TEST_CASE("The principal axes are the correlation matrix's leading eigenvectors", "[mixture]") {
  Rng rng(1);
  for (const Covariance type : all_types) {
    // With one or two diagonal components, the second eigenvalue equals the next ones, or nearly.
    for (const auto& [count, size] : {std::pair{1, 3}, {2, 30}, {1, 100}, {4, 100}}) {
      INFO(to_string(type) << ", " << count << " components of " << size << " columns");
      const Mixture model = random_mixture(type, count, size, 2, rng);
      const Gaussians gaussians = to_gaussians(model.weights(), model.means(), model.covariances(),
                                               type, Scaling::identity(size));
      const Tensor correlation = correlation_of(model);
      const Values exact = symmetric_eigen(correlation.to_vector(), size).values;
      const PrincipalAxes axes = principal_axes(MixtureComponents(model), 2);
      CHECK(axes.fractions[0] * size == Approx(exact[0]).epsilon(1e-4));
      CHECK(axes.fractions[1] * size == Approx(exact[1]).epsilon(1e-4));
      const Tensor unit = concatenate({to_tensor(axes.directions[0], {1, size}),
                                       to_tensor(axes.directions[1], {1, size})},
                                      0) *
                          to_tensor(scaling_of(gaussians).scale, {size});
      CHECK(relative_error(matmul(unit, transpose(unit)), eye(2, DType::f64)) < 1e-9);
      CHECK(relative_error(matmul(matmul(unit, correlation), transpose(unit)),
                           reals({2, 2}, {exact[0], 0, 0, exact[1]})) < 1e-4);
    }
  }
}

TEST_CASE("A model of 20,000 columns loads, draws, scores and plots in little memory",
          "[mixture]") {
  constexpr Index size = 20'000;
  // One square matrix would take 3.2 GB.
  struct Limit {
    Limit() { set_memory_limit(memory_use().held_bytes + (200 << 20)); }
    ~Limit() { set_memory_limit(0); }
  } const limit;
  const TemporaryFolder folder;
  Rng rng(1);
  for (const Covariance type : {Covariance::diagonal, Covariance::spherical}) {
    const std::string path = folder.path(to_string(type));
    save_mixture(path, Mixture(ones({3}, DType::f64), randn({3, size}, rng, DType::f64),
                               ones(covariance_shape(type, 3, size), DType::f64), type));
    const Mixture model = load_mixture(path);
    const auto [rows, clusters] = model.sample(12, rng);
    CHECK(model.predict(rows).clusters.to_vector() == clusters.to_vector());
    // The series are each cluster's rows, and then each one's outline. Clusters lie 150 apart.
    const Chart chart = mixture_chart(model, rows);
    REQUIRE(chart.series.size() == 6);
    const auto gap = [](Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); };
    for (int j = 0; j < 3; ++j) {
      const Point outline = chart.series[3 + j].points.front();
      for (const Point& point : chart.series[j].points) CHECK(gap(point, outline) < 10);
      CHECK(gap(outline, chart.series[3 + (j + 1) % 3].points.front()) > 100);
    }
  }
}

}  // namespace
}  // namespace polyad::testing
