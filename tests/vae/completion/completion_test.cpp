#include "vae/completion/completion.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "polyad/ops.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"
#include "vae/completion/design.hpp"
#include "vae/completion/residuals.hpp"
#include "vae/scenes.hpp"

using namespace polyad;
using testing::relative_error;
using testing::table_of;

namespace {

constexpr std::int64_t latent = 16;

// A random vector for each number.
Tensor effect(int number) {
  Rng rng(7, number);
  return randn({1, latent}, rng, DType::f64);
}

std::vector<std::int64_t> counts_without(const CombinationTable& table,
                                         const std::vector<Combination>& missing) {
  std::vector<std::int64_t> counts(table.size(), 1000);
  for (const Combination& values : missing) counts[table.index(values)] = 0;
  return counts;
}

// Hides the missing combinations of a table with a little noise, and checks that they are
// recovered.
Completion recover(const CombinationTable& table, const std::vector<Combination>& missing,
                   const std::function<Tensor(const Combination&)>& truth) {
  const std::vector<std::int64_t> counts = counts_without(table, missing);
  std::vector<Tensor> rows;
  for (int combination = 0; combination < table.size(); ++combination) {
    rows.push_back(counts[combination] > 0
                       ? truth(table.values(combination)) + 0.01 * effect(1000 + combination)
                       : full({1, latent}, 99, DType::f64));
  }
  const Completion result = complete_means(table, counts, concatenate(rows, 0));
  for (const Combination& values : missing) {
    const std::int64_t combination = table.index(values);
    CHECK(relative_error(slice(result.means, 0, combination, combination + 1), truth(values)) <
          0.05);
  }
  return result;
}

}  // namespace

TEST_CASE("an additive table is completed by its main effects", "[vae]") {
  const Completion result =
      recover(table_of({10, 3}), {{2, 0}, {2, 1}, {5, 2}, {7, 0}},
              [](const Combination& y) { return effect(y[0]) + effect(100 + y[1]); });
  CHECK(result.interaction_rank == 0);
  CHECK(result.method == "main effects");
}

TEST_CASE("labels that swap their meaning give an interaction of rank one", "[vae]") {
  const int swapped_from = GENERATE(5, 7);  // Half of the values, or only three.
  const Tensor direction = one_hot(zeros({1}, DType::i32), latent, DType::f64);
  const Completion result = recover(table_of({10, 2}), {{2, 0}}, [&](const Combination& y) {
    const double sign = (y[0] >= swapped_from) == (y[1] == 1) ? 3 : -3;
    return effect(y[0]) * (1 - direction) + sign * direction;
  });
  CHECK(result.interaction_rank == 1);
  CHECK_THAT(result.method, ContainsSubstring("cancels over each a"));
}

TEST_CASE("with three attributes, a pair's interaction carries over to a missing combination",
          "[vae]") {
  const Completion result =
      recover(table_of({6, 3, 2}), {{1, 0, 1}, {4, 2, 0}},
              [](const Combination& y) { return effect(2 * y[0] + y[2]) + effect(100 + y[1]); });
  CHECK_THAT(result.method, ContainsSubstring("pairs"));
}

TEST_CASE("a mean of one picture borrows from the others, and one of many does not", "[vae]") {
  const CombinationTable table = table_of({6, 4});
  std::vector<std::int64_t> counts(table.size(), 400);
  counts[5] = 1;
  // Each picture's code has noise of variance 1 in each dimension.
  const double interaction = GENERATE(0.0, 5.0);
  std::vector<Tensor> truth, observed;
  for (int at = 0; at < table.size(); ++at) {
    truth.push_back(effect(at / 4) + effect(100 + at % 4) + interaction * effect(200 + at));
    observed.push_back(truth.back() + effect(300 + at) / std::sqrt(counts[at]));
  }
  const Tensor means = complete_means(table, counts, concatenate(observed, 0), latent).means;
  const auto gap = [&](int row, const Tensor& other) {
    return std::sqrt(mean(square(slice(means, 0, row, row + 1) - other)).item());
  };
  // Where the combinations do not predict one another, the one picture is the better guide.
  CHECK(gap(5, interaction == 0 ? truth[5] : observed[5]) < 0.3);
  CHECK(gap(6, observed[6]) < 0.1);
}

TEST_CASE("leaving combinations out of a design gives the design without them", "[vae]") {
  const CombinationTable table = table_of({4, 3, 2});
  std::vector<std::int64_t> counts(table.size(), 1);
  AdditiveDesign design(table, counts);
  for (const std::int64_t next : Rng(1).permutation(table.size())) {
    counts[next] = 0;
    const bool determined = AdditiveDesign(table, counts).determines(next);
    REQUIRE(design.leave_out(next) == determined);
    if (!determined) counts[next] = 1;
    const AdditiveDesign rebuilt(table, counts);
    for (std::int64_t other = 0; other < table.size(); ++other) {
      CHECK(design.determines(other));
      CHECK(design.influence(next, other) == Approx(rebuilt.influence(next, other)).margin(1e-9));
      if (counts[other] == 0)
        CHECK(design.error_factor(other) == Approx(rebuilt.error_factor(other)));
    }
  }
  // What is left has one combination for each free effect.
  CHECK(std::ranges::count(counts, 1) == 1 + 3 + 2 + 1);
}

TEST_CASE("a missing combination is determined only if seen combinations connect its values",
          "[vae]") {
  const CombinationTable table = table_of({3, 3});
  // Seen: a block of three combinations, and (2, 2) on its own.
  const AdditiveDesign design(table, {1, 1, 0, 1, 0, 0, 0, 0, 1});
  CHECK(design.determines(table.index({1, 1})));
  CHECK(design.determines(table.index({2, 2})));
  CHECK_FALSE(design.determines(table.index({0, 2})));
  CHECK_FALSE(design.determines(table.index({2, 1})));

  // Every value is connected, but a and b always go together.
  const CombinationTable cube = table_of({2, 2, 2});
  CHECK_FALSE(AdditiveDesign(cube, {1, 1, 0, 0, 0, 0, 1, 1}).determines(cube.index({0, 1, 0})));
}

TEST_CASE("residuals are shared over the attribute that shapes them", "[vae]") {
  const std::size_t shaping = GENERATE(0, 1);
  const CombinationTable table = table_of({3, 3});
  Rng rng(5);
  std::vector<std::int64_t> combinations;
  std::vector<double> residuals;
  for (int row = 0; row < 400; ++row) {
    combinations.push_back(1 + row % 8);  // Combination 0 is missing.
    for (int axis = 0; axis < 3; ++axis) {
      residuals.push_back(rng.normal() *
                          (axis == table.value(combinations.back(), shaping) ? 2 : 0.3));
    }
  }
  const ResidualFit fit =
      fit_residuals(table, combinations, tensor({400, 3}, std::span<const double>(residuals)), 0);
  CHECK(fit.shared_over == std::vector{shaping});
  const Tensor draws = fit.mixtures.at(fit.mixture_of[0]).sample(2000, rng).rows;
  CHECK(relative_error(sqrt(mean(square(draws), 0)).to_vector(), {1.9, 0.29, 0.29}) < 0.2);
}

TEST_CASE("a combination with many pictures keeps the shape of its own residuals", "[vae]") {
  // Only combination 4 spreads along the second axis, and it does so in two clumps.
  const CombinationTable table = table_of({3, 3});
  Rng rng(5);
  std::vector<std::int64_t> combinations;
  std::vector<double> residuals;
  for (int row = 0; row < 1800; ++row) {
    combinations.push_back(row % 9);
    const double clump = row % 9 == 4 ? 6 * (row % 2) - 3 : 0;
    residuals.insert(residuals.end(), {rng.normal(), clump + 0.2 * rng.normal()});
  }
  const ResidualFit fit =
      fit_residuals(table, combinations, tensor({1800, 2}, std::span<const double>(residuals)), 0);
  const auto offsets = [&](int combination) {
    return abs(slice(fit.mixtures.at(fit.mixture_of[combination]).sample(200, rng).rows, 1, 1, 2));
  };
  CHECK(max(abs(offsets(4) - 3)).item() < 1.5);
  for (const int neighbour : {1, 3}) CHECK(max(offsets(neighbour)).item() < 1.5);
}
