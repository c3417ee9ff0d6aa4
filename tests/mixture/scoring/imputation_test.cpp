#include "mixture/helpers.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("Filled cells have the mean and deviation that integrating the density gives",
          "[mixture]") {
  Rng rng(1);
  for (const Covariance type :
       {Covariance::full, Covariance::tied, Covariance::diagonal, Covariance::factor}) {
    for (const auto& [degrees, width] : {std::pair(HUGE_VAL, 0.0), {5.0, 0.0}, {HUGE_VAL, 4.0}}) {
      INFO(to_string(type) << ", " << degrees << " degrees of freedom, width " << width);
      const Mixture base = random_family(type, degrees, 4, rng);
      MixtureFamily family = base.family();
      family.transforms.assign(4, {-6, width, 100});
      const Mixture mixture(base.weights(), base.means(), base.covariances(), type, family);
      // The second column is integrated over, and the last is missing throughout.
      const Tensor row = mixture.sample(1, rng).rows * reals({4}, {1, NAN, 1, NAN});
      Tensor grid = broadcast_to(row, {4000, 4}).clone();
      for (int i = 0; i < 4000; ++i) grid.mutable_values<double>()[4 * i + 1] = 0.1 * (i - 1500);
      const Tensor masses = softmax(mixture.log_density(grid));
      const Tensor places = reshape(slice(grid, 1, 1, 2), {4000});
      const double center = sum(masses * places).item();
      const double deviation = std::sqrt(sum(masses * square(places - center)).item());

      const MixtureImputation filled = mixture.impute(row);
      CHECK(filled.rows.at({0, 1}) == Approx(center).margin(0.005 * deviation));
      CHECK(filled.deviations.at({0, 1}) == Approx(deviation).epsilon(0.01));
      CHECK(filled.rows.at({0, 2}) == row.at({0, 2}));
      CHECK(filled.deviations.at({0, 2}) == 0);

      const Tensor draws = slice(mixture.draw_missing(broadcast_to(row, {2000, 4}), rng), 1, 1, 2);
      CHECK(mean(draws).item() == Approx(center).margin(0.1 * deviation));
      CHECK(std::sqrt(mean(square(draws - center)).item()) == Approx(deviation).epsilon(0.12));
    }
  }
}

TEST_CASE("A far row's gaps stay within reason under a transform", "[mixture]") {
  const Mixture mixture(ones({1}), reals({1, 2}, {3, 3}), reals({2, 2}, {1, 0.9, 0.9, 1}),
                        Covariance::tied,
                        {.degrees_of_freedom = 3, .transforms = {{}, {0, 1, 100}}});
  CHECK(mixture.impute(reals({1, 2}, {60, NAN})).rows.at({0, 1}) < 1e4);
}
