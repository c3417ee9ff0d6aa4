#include "vae/completion/completion.hpp"

#include <cmath>
#include <functional>

#include "polyad/ops.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"
#include "vae/completion/design.hpp"
#include "vae/completion/residuals.hpp"

using namespace polyad;
using testing::relative_error;

namespace {

constexpr std::int64_t latent = 16;

CombinationTable table_of(const std::vector<int>& extents) {
  std::vector<Attribute> attributes;
  for (const int extent : extents) {
    Attribute attribute{std::string(1, static_cast<char>('a' + attributes.size())), {}, {}};
    for (int value = 0; value < extent; ++value) attribute.values.push_back(std::to_string(value));
    attributes.push_back(attribute);
  }
  return CombinationTable(attributes);
}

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
    CHECK(result.trust.at({combination}) > 0.9);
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

TEST_CASE("trust falls when the seen combinations do not predict one another", "[vae]") {
  const CombinationTable table = table_of({6, 3});
  Rng rng(3);
  const Tensor noise = randn({table.size(), latent}, rng, DType::f64);
  CHECK(complete_means(table, counts_without(table, {{0, 0}}), noise).trust.at({0}) < 0.3);

  const CombinationTable square = table_of({2, 2});  // Leaving out any combination disconnects it.
  CHECK(std::isnan(complete_means(square, counts_without(square, {{0, 0}}), slice(noise, 0, 0, 4))
                       .trust.at({0})));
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
  // Samples are drawn a little tighter than the data.
  CHECK(relative_error(sqrt(mean(square(draws), 0)).to_vector(), {1.7, 0.25, 0.25}) < 0.15);
}
