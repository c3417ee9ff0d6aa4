#include "vae/completion/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "backend/device.hpp"
#include "backend/linalg.hpp"
#include "polyad/ops.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_combinations_to_score = 256;
constexpr std::int64_t most_components = 8, most_tied_components = 32;
constexpr std::int64_t rows_per_tied_component = 6;
// A combination gets a mixture of its own if it has this many pictures, and is among the largest.
constexpr std::int64_t least_own_rows = 32, most_own_mixtures = 128;
// A component with its own covariance needs this many rows for each dimension of the code.
constexpr std::int64_t rows_per_dimension = 12;
// An attribute joins the grouping if it raises the likelihood by this many nats per picture.
constexpr double least_gain = 0.05;
// These two are added to the variances. Groupings are scored with the larger, because differences
// far below the posterior's own noise mean nothing to the decoder.
constexpr double scoring_floor = 0.05;
constexpr double sampling_floor = 1e-4;

// The codes lie on a curved sheet, which the components' tails overshoot. Drawing closer to their
// centres costs a little spread, and avoids most of the pictures that look like nothing. A shared
// mixture has too few components to afford that.
constexpr double tightening = 0.85;

using Modes = std::span<const std::size_t>;
// For each group's key, the rows of its pictures.
using Groups = std::map<std::int64_t, std::vector<std::int32_t>>;

std::vector<std::size_t> all_modes(const CombinationTable& table) {
  std::vector<std::size_t> modes(table.modes());
  std::iota(modes.begin(), modes.end(), 0);
  return modes;
}

// The key is the same for all combinations that agree in these attributes.
std::int64_t group_key(const CombinationTable& table, std::int64_t combination, Modes modes) {
  std::int64_t key = 0;
  for (const std::size_t mode : modes) key += table.value(combination, mode) * table.stride(mode);
  return key;
}

Groups group_rows(const CombinationTable& table, std::span<const std::int64_t> combinations,
                  Modes modes) {
  Groups groups;
  std::int32_t row = 0;
  for (const std::int64_t combination : combinations)
    groups[group_key(table, combination, modes)].push_back(row++);
  return groups;
}

struct Scatter {
  Tensor products;  // [latent, latent]: the sum of r r' over the residuals r.
  double rows = 0;

  explicit Scatter(const Tensor& residuals)
      : products(matmul(transpose(residuals), residuals)),
        rows(static_cast<double>(residuals.shape()[0])) {}
};

// The log-likelihood of one combination's residuals under a Gaussian fitted to the rest of its
// group. A small group says little, so its covariance is shrunk towards that of the whole set.
double left_out_likelihood(const Scatter& combination, const Scatter& group, const Scatter& whole) {
  const std::int64_t latent = combination.products.shape()[0];
  const auto pseudo_rows = static_cast<double>(latent);
  const Tensor others =
      (whole.products - combination.products) / std::max(1.0, whole.rows - combination.rows);
  Tensor factor = (group.products - combination.products + pseudo_rows * others) /
                      (group.rows - combination.rows + pseudo_rows) +
                  scoring_floor * eye(latent, DType::f64);
  if (!cholesky(factor.mutable_values<double>(), latent)) {
    throw Error("fitting the residuals: a covariance is not positive definite");
  }
  invert_lower(factor.mutable_values<double>(), latent);
  double log_scale = 0;
  for (std::int64_t at = 0; at < latent; ++at) log_scale += std::log(factor.at({at, at}));
  return combination.rows * log_scale -
         0.5 * sum(matmul(factor, combination.products) * factor).item();
}

// Forward selection: adds attributes to the grouping one at a time, for as long as that predicts
// left-out combinations better.
std::vector<std::size_t> choose_grouping(const CombinationTable& table,
                                         std::span<const std::int64_t> combinations,
                                         const Tensor& residuals) {
  std::vector<std::size_t> unused = all_modes(table), chosen;
  const Groups by_combination = group_rows(table, combinations, unused);
  const std::int64_t spacing = 1 + std::ssize(by_combination) / most_combinations_to_score;
  const Scatter whole(residuals);

  const auto score = [&](Modes modes) {
    const Groups groups = group_rows(table, combinations, modes);
    std::map<std::int64_t, Scatter> scatters;
    double likelihood = 0, rows = 0;
    std::int64_t visited = 0;
    for (const auto& [combination, own_rows] : by_combination) {
      if (visited++ % spacing != 0) continue;
      const std::int64_t key = group_key(table, combination, modes);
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

// Fits a mixture to residuals [rows, latent]. In a combination's own mixture, or if there are too
// few rows for several covariances, many components share one. A single Gaussian would blend the
// few people or things in a small set.
Mixture fit_group(const Tensor& residuals, bool is_own, std::uint64_t seed) {
  const std::int64_t rows = residuals.shape()[0], latent = residuals.shape()[1];
  const std::int64_t full_components = rows / (rows_per_dimension * latent);
  FitOptions options;
  if (!is_own && full_components > 1) {
    options.components = std::min(most_components, full_components);
    options.covariances = {Covariance::full};
  } else {
    options.components =
        std::min(most_tied_components,
                 std::max<std::int64_t>((rows - latent) / 2, rows / rows_per_tied_component));
    options.covariances = {Covariance::tied};
  }
  options.method = FitMethod::em;
  options.iterations = 25;
  options.tolerance = 1e-3;
  options.regularization = sampling_floor;
  options.anomaly_share = 0;
  options.seed = seed;
  try {
    if (options.components > 1) {
      const Mixture fitted = fit_mixture(residuals, options).mixture;
      return {fitted.weights(), fitted.means(),
              (is_own ? tightening * tightening : 1) * fitted.covariances(),
              options.covariances[0]};
    }
  } catch (const InputError&) {
    options.components = 1;  // There are too few distinct pictures.
  }
  const Scatter scatter(residuals);
  const Tensor covariance =
      scatter.products / scatter.rows + sampling_floor * eye(latent, DType::f64);
  return {ones({1}, DType::f64), zeros({1, latent}, DType::f64),
          reshape(covariance, {1, latent, latent}), Covariance::full};
}

// Starts `mixture_of` with the combinations that get their own mixtures, and returns their rows.
std::vector<std::vector<std::int32_t>> assign_own(const CombinationTable& table,
                                                  std::span<const std::int64_t> combinations,
                                                  ResidualFit& fit) {
  std::vector<std::vector<std::int32_t>> rows_of_mixture;
  fit.mixture_of.assign(table.size(), -1);
  const std::int64_t enough =
      std::max(least_own_rows, std::ssize(combinations) / most_own_mixtures);
  for (const auto& [combination, rows] : group_rows(table, combinations, all_modes(table))) {
    if (std::ssize(rows) < enough) continue;
    fit.mixture_of[combination] = static_cast<std::int32_t>(rows_of_mixture.size());
    rows_of_mixture.push_back(rows);
  }
  return rows_of_mixture;
}

// Fills in the rest of `mixture_of`, and appends the rows to fit each new mixture to. A combination
// whose group is too small falls back on a group with fewer attributes, and at last on the whole
// set.
void assign_shared(const CombinationTable& table, std::span<const std::int64_t> combinations,
                   std::int64_t least_rows, ResidualFit& fit,
                   std::vector<std::vector<std::int32_t>>& rows_of_mixture) {
  for (std::size_t used = fit.shared_over.size() + 1; used-- > 0;) {
    const Modes modes = Modes(fit.shared_over).first(used);
    const Groups groups = group_rows(table, combinations, modes);
    std::map<std::int64_t, std::int32_t> mixture_of_group;
    for (std::int64_t combination = 0; combination < table.size(); ++combination) {
      const auto group = groups.find(group_key(table, combination, modes));
      if (fit.mixture_of[combination] >= 0 || group == groups.end()) continue;
      if (used > 0 && std::ssize(group->second) < least_rows) continue;
      const auto [entry, is_new] =
          mixture_of_group.emplace(group->first, static_cast<std::int32_t>(rows_of_mixture.size()));
      if (is_new) rows_of_mixture.push_back(group->second);
      fit.mixture_of[combination] = entry->second;
    }
  }
}

}  // namespace

ResidualFit fit_residuals(const CombinationTable& table, std::span<const std::int64_t> combinations,
                          const Tensor& residuals, std::uint64_t seed,
                          const DataParallel& parallel) {
  const OnHost on_host;  // The host factorises every matrix. EM's passes still use a device.
  ResidualFit fit;
  fit.shared_over = choose_grouping(table, combinations, residuals);
  auto groups = assign_own(table, combinations, fit);
  const std::size_t own = groups.size();
  assign_shared(table, combinations, residuals.shape()[1], fit, groups);
  fit.mixtures = parallel.map_mixtures(groups.size(), [&](std::size_t group) {
    return fit_group(take_rows(residuals, groups[group]), group < own, seed);
  });
  return fit;
}

}  // namespace polyad
