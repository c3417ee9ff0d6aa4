#include "vae/completion/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "backend/device.hpp"
#include "backend/linalg.hpp"
#include "polyad/ops.hpp"
#include "ranks/collective.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_cells_to_score = 256;
constexpr std::int64_t most_components = 8, most_tied_components = 32;
constexpr std::int64_t rows_per_dimension = 12;  // That one component needs.
constexpr double least_gain = 0.05;              // In nats per picture, to share over an attribute.
// Differences far below the posterior's own noise mean nothing to the decoder.
constexpr double scoring_floor = 0.05;
constexpr double sampling_floor = 1e-4;

// The codes lie on a curved sheet, which the components' tails overshoot. Drawing closer to their
// centres costs a little spread, and avoids most of the pictures that look like nothing.
constexpr double tightening = 0.8;

using Modes = std::span<const std::size_t>;
using Groups = std::map<std::int64_t, std::vector<std::int32_t>>;

// Equal for the cells that agree in these attributes.
std::int64_t group_key(const CombinationTable& table, std::int64_t cell, Modes modes) {
  std::int64_t key = 0;
  for (const std::size_t mode : modes) key += table.value(cell, mode) * table.stride(mode);
  return key;
}

Groups group_rows(const CombinationTable& table, std::span<const std::int64_t> cells, Modes modes) {
  Groups groups;
  std::int32_t row = 0;
  for (const std::int64_t cell : cells) groups[group_key(table, cell, modes)].push_back(row++);
  return groups;
}

struct Scatter {
  Tensor products;  // The sum of r r'.
  double rows = 0;

  explicit Scatter(const Tensor& residuals)
      : products(matmul(transpose(residuals), residuals)),
        rows(static_cast<double>(residuals.shape()[0])) {}
};

// The log-likelihood of one cell's residuals under a Gaussian fitted to the rest of its group. A
// small group leans on the rest of the whole set.
double left_out_likelihood(const Scatter& cell, const Scatter& group, const Scatter& whole) {
  const std::int64_t latent = cell.products.shape()[0];
  const auto leaning = static_cast<double>(latent);
  const Tensor others = (whole.products - cell.products) / std::max(1.0, whole.rows - cell.rows);
  Tensor factor =
      (group.products - cell.products + leaning * others) / (group.rows - cell.rows + leaning) +
      scoring_floor * eye(latent, DType::f64);
  if (!cholesky(factor.mutable_values<double>(), latent)) {
    throw Error("fitting the residuals: a covariance is not positive definite");
  }
  invert_lower(factor.mutable_values<double>(), latent);
  double log_scale = 0;
  for (std::int64_t at = 0; at < latent; ++at) log_scale += std::log(factor.at({at, at}));
  return cell.rows * log_scale - 0.5 * sum(matmul(factor, cell.products) * factor).item();
}

// Adds attributes one at a time, for as long as that predicts left-out cells better.
std::vector<std::size_t> choose_sharing(const CombinationTable& table,
                                        std::span<const std::int64_t> cells,
                                        const Tensor& residuals) {
  std::vector<std::size_t> unused(table.modes()), chosen;
  for (std::size_t mode = 0; mode < unused.size(); ++mode) unused[mode] = mode;
  const Groups by_cell = group_rows(table, cells, unused);
  const std::int64_t spacing = 1 + std::ssize(by_cell) / most_cells_to_score;
  const Scatter whole(residuals);

  const auto score = [&](Modes modes) {
    const Groups groups = group_rows(table, cells, modes);
    std::map<std::int64_t, Scatter> scatters;
    double likelihood = 0, rows = 0;
    std::int64_t visited = 0;
    for (const auto& [cell, own_rows] : by_cell) {
      if (visited++ % spacing != 0) continue;
      const std::int64_t key = group_key(table, cell, modes);
      if (!scatters.contains(key)) scatters.emplace(key, take_rows(residuals, groups.at(key)));
      const Scatter own(take_rows(residuals, own_rows));
      likelihood += left_out_likelihood(own, scatters.at(key), whole);
      rows += own.rows;
    }
    return likelihood / rows;
  };

  for (double best = score(chosen); unused.size() > 1;) {
    std::vector<double> scores;
    for (const std::size_t mode : unused) {
      chosen.push_back(mode);
      scores.push_back(score(chosen));
      chosen.pop_back();
    }
    const auto winner = std::ranges::max_element(scores);
    if (*winner < best + least_gain) break;
    best = *winner;
    chosen.push_back(unused[winner - scores.begin()]);
    std::erase(unused, chosen.back());
  }
  return chosen;
}

// Too few codes for several covariances can still share one. A single Gaussian would blend the
// few people or things that a small set shows.
Mixture fit_group(const Tensor& residuals, std::uint64_t seed) {
  const std::int64_t rows = residuals.shape()[0], latent = residuals.shape()[1];
  const std::int64_t full_components = rows / (rows_per_dimension * latent);
  FitOptions options;
  if (full_components > 1) {
    options.components = std::min(most_components, full_components);
    options.covariances = {Covariance::full};
  } else {
    options.components = std::min(most_tied_components, (rows - latent) / 2);
    options.covariances = {Covariance::tied};
  }
  options.method = FitMethod::em;
  options.iterations = 25;
  options.tolerance = 1e-3;
  options.regularization = sampling_floor;
  options.seed = seed;
  try {
    if (options.components > 1) {
      const Mixture fitted = fit_mixture(residuals, options).mixture;
      return {fitted.weights(), fitted.means(), tightening * tightening * fitted.full_covariances(),
              Covariance::full};
    }
  } catch (const InputError&) {
    options.components = 1;  // The pictures are copies of very few.
  }
  const Scatter scatter(residuals);
  const Tensor covariance =
      scatter.products / scatter.rows + sampling_floor * eye(latent, DType::f64);
  return {ones({1}, DType::f64), zeros({1, latent}, DType::f64),
          reshape(covariance, {1, latent, latent}), Covariance::full};
}

// The ranks take the groups in turns.
std::vector<Mixture> fit_groups(const std::vector<std::vector<std::int32_t>>& groups,
                                const Tensor& residuals, std::uint64_t seed, const Ranks& ranks) {
  std::vector<Mixture> mixtures;
  for (std::size_t index = ranks.rank(); index < groups.size(); index += ranks.size()) {
    mixtures.push_back(fit_group(take_rows(residuals, groups[index]), seed));
  }
  if (ranks.size() == 1) return mixtures;
  Packet own;
  for (const Mixture& each : mixtures) {
    own.put(each.weights().to_vector(), each.means().to_vector(), each.covariances().to_vector());
  }
  std::vector<Packet> packets = gather(ranks, own);
  mixtures.clear();
  for (std::size_t index = 0; index < groups.size(); ++index) {
    std::vector<double> weights, means, covariances;
    packets[index % packets.size()].take(weights, means, covariances);
    const std::int64_t count = std::ssize(weights), latent = residuals.shape()[1];
    mixtures.emplace_back(tensor({count}, weights), tensor({count, latent}, means),
                          tensor({count, latent, latent}, covariances), Covariance::full);
  }
  return mixtures;
}

}  // namespace

ResidualFit fit_residuals(const CombinationTable& table, std::span<const std::int64_t> cells,
                          const Tensor& residuals, std::uint64_t seed, const Ranks& ranks) {
  const OnHost on_host;  // Every matrix is factorised there. EM's passes still use a device.
  std::vector<std::vector<std::int32_t>> to_fit;
  ResidualFit fit{
      choose_sharing(table, cells, residuals), {}, std::vector<std::int32_t>(table.cells(), -1)};
  // A cell whose group is too small falls back on fewer attributes, and at last on none.
  for (std::size_t depth = fit.shared_over.size() + 1; depth-- > 0;) {
    const Modes modes = Modes(fit.shared_over).first(depth);
    const Groups groups = group_rows(table, cells, modes);
    std::map<std::int64_t, std::int32_t> fitted;
    for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
      const auto group = groups.find(group_key(table, cell, modes));
      if (fit.mixture_of[cell] >= 0 || group == groups.end()) continue;
      if (depth > 0 && std::ssize(group->second) < residuals.shape()[1]) continue;
      const auto [entry, is_new] =
          fitted.emplace(group->first, static_cast<std::int32_t>(to_fit.size()));
      if (is_new) to_fit.push_back(group->second);
      fit.mixture_of[cell] = entry->second;
    }
  }
  fit.mixtures = fit_groups(to_fit, residuals, seed, ranks);
  return fit;
}

}  // namespace polyad
