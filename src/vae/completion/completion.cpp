#include "vae/completion/completion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/device.hpp"
#include "polyad/ops.hpp"
#include "vae/completion/design.hpp"
#include "vae/completion/table_model.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_seen = 1500;  // The cost is cubic in the number of seen combinations.

// means [combinations, latent] -> the distance from this combination's mean to the nearest one that
// differs from it in a single attribute.
double neighbour_distance(const CombinationTable& table, const Tensor& means,
                          std::int64_t combination) {
  const std::int64_t latent = means.shape()[1];
  const double* const own = &means.values<double>()[combination * latent];
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    for (std::int64_t value = 0; value < table.extents()[mode]; ++value) {
      const std::int64_t neighbour = table.with_value(combination, mode, value);
      if (neighbour == combination) continue;
      const double* const other = &means.values<double>()[neighbour * latent];
      double squared = 0;
      for (std::int64_t at = 0; at < latent; ++at) squared += std::pow(own[at] - other[at], 2);
      least = std::min(least, squared);
    }
  }
  return std::sqrt(least);
}

}  // namespace

Completion complete_means(const CombinationTable& table, const std::vector<std::int64_t>& counts,
                          const Tensor& means) {
  const OnHost on_host;  // The matrices are small, and the host keeps reading them.
  const AdditiveDesign design(table, counts);
  Completion result{means.clone(), ones({table.size()}, DType::f64), 0, "nothing is missing"};
  const std::span<double> trust = result.trust.mutable_values<double>();

  // 1. Find the missing combinations. Trust is 0 for those that the seen ones do not determine, and
  // NaN for the others until it is estimated below.
  std::vector<std::int64_t> missing;
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] > 0) continue;
    missing.push_back(combination);
    trust[combination] = design.determines(combination) ? std::nan("") : 0;
  }
  if (missing.empty()) return result;
  result.method = "the trained prior";
  if (table.size() - std::ssize(missing) > most_seen) return result;

  // 2. Predict their means, by the model that best predicts seen ones which are left out.
  const SeenMeans seen(table, counts, means, design);
  const TableModel model = choose_table_model(seen);
  result.interaction_rank = model.interaction_rank;
  result.method = model.describe(table);
  for (const std::int64_t combination : missing) {
    const Tensor row = model.predict(seen, combination);
    std::ranges::copy(row.values<double>(),
                      &result.means.mutable_values<double>()[combination * row.size()]);
  }

  // 3. Trust is 1 - (expected error) / (distance to the nearest neighbour). As in any regression, a
  // prediction's squared error is (1 + leverage) times the variance of one observation.
  if (seen.testable == 0) return result;
  const double variance = model.left_out_error(seen) / static_cast<double>(seen.testable);
  for (const std::int64_t combination : missing) {
    if (trust[combination] == 0) continue;
    const double error = std::sqrt(variance * (1 + design.leverage(combination)));
    trust[combination] =
        std::max(0.0, 1 - error / neighbour_distance(table, result.means, combination));
  }
  return result;
}

}  // namespace polyad
