#include "vae/completion/completion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "backend/device.hpp"
#include "backend/linalg.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "vae/completion/design.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_seen_cells = 1500;  // The cost is cubic in their number.
constexpr std::int64_t highest_rank = 4;
constexpr double spare_cells_per_rank = 3;  // With fewer, some direction always fits by chance.
constexpr double required_gain = 2;         // What a richer model must divide the error by.
constexpr double few_pictures = 10;         // A mean of this many counts half.

// Each model is a Gaussian process over the cells. An attribute's effects sum to zero over its n
// values, so their covariance is [same value] - 1/n, and an interaction's is the product of these.
// Each level of terms gets far less variance than the one before: the result is then the least
// squares fit, and the simplest one where the seen cells leave a choice.
struct Effects {
  static constexpr double step_down = 1e-3;

  bool pairs = false;
  std::optional<std::size_t> without;  // The attribute that has no main effect.

  double noise() const { return pairs ? step_down * step_down : step_down; }
  double covariance(const CombinationTable& table, std::int64_t first, std::int64_t second) const {
    double main = 1, sum = 0, sum_of_squares = 0;
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      const double same = table.value(first, mode) == table.value(second, mode) ? 1 : 0;
      const double term = same - 1 / static_cast<double>(table.extents()[mode]);
      if (without != mode) main += term;
      sum += term;
      sum_of_squares += term * term;
    }
    return main + (pairs ? step_down * (sum * sum - sum_of_squares) / 2 : 0);
  }
};

struct SeenCells {
  const CombinationTable& table;
  std::vector<std::int64_t> cells;
  std::vector<double> pictures;
  Tensor means;  // [seen, latent], centred.
  // [seen, 1]: 1 - leverage. It scales left-out errors to one variance, and is 0 for a cell whose
  // removal would disconnect the others, which no model could be expected to predict.
  Tensor spare;
};

Tensor covariances(const Effects& effects, const SeenCells& seen,
                   std::span<const std::int64_t> cells) {
  Tensor matrix = empty({std::ssize(cells), std::ssize(seen.cells)}, DType::f64);
  double* entry = matrix.mutable_values<double>().data();
  for (const std::int64_t first : cells) {
    for (const std::int64_t second : seen.cells) {
      *entry++ = effects.covariance(seen.table, first, second);
    }
  }
  return matrix;
}

struct Regression {
  Effects effects;
  Tensor weights;   // K^-1 T
  Tensor left_out;  // Row i is the error in predicting cell i without it: weights_i / (K^-1)_ii.
};

Regression regress(const SeenCells& seen, const Effects& effects) {
  const std::int64_t size = std::ssize(seen.cells);
  Tensor factor = covariances(effects, seen, seen.cells);
  const std::span<double> entries = factor.mutable_values<double>();
  for (std::int64_t row = 0; row < size; ++row) {
    entries[row * size + row] += effects.noise() * (1 + few_pictures / seen.pictures[row]);
  }
  if (!cholesky(entries, size)) throw Error("completing the table of means: a singular system");
  invert_lower(entries, size);
  const Tensor weights = matmul(transpose(factor), matmul(factor, seen.means));
  return {effects, weights, weights / reshape(sum(square(factor), 0), {size, 1})};
}

// `special` predicts within the subspace that `projector` picks, and `general` outside it.
struct Candidate {
  Regression general, special;
  Tensor projector;
  std::int64_t rank = 0;

  Tensor blend(const Tensor& outside, const Tensor& inside) const {
    return outside + matmul(inside - outside, projector);
  }
  double error(const SeenCells& seen) const {
    return sum(seen.spare * square(blend(general.left_out, special.left_out))).item();
  }
  Tensor predict(const SeenCells& seen, std::span<const std::int64_t> cells) const {
    return blend(matmul(covariances(general.effects, seen, cells), general.weights),
                 matmul(covariances(special.effects, seen, cells), special.weights));
  }
};

Candidate choose_model(const SeenCells& seen) {
  const std::int64_t latent = seen.means.shape()[1];
  const Regression additive = regress(seen, {});
  Candidate best{additive, additive, zeros({latent, latent}, DType::f64)};
  double to_beat = best.error(seen) / required_gain;
  const auto consider = [&](const Candidate& candidate) {
    const double error = candidate.error(seen);
    if (error >= to_beat) return;
    best = candidate;
    to_beat = error;
  };
  if (seen.table.modes() > 2) {
    const Regression pairwise = regress(seen, {.pairs = true, .without = {}});
    consider({pairwise, pairwise, best.projector});
  }

  const double spare = sum(seen.spare).item() + 1e-6;
  const std::int64_t ranks =
      std::min({highest_rank, latent, static_cast<std::int64_t>(spare / spare_cells_per_rank)});
  std::vector<Regression> anchored;
  for (std::size_t mode = 0; ranks > 0 && mode < seen.table.modes(); ++mode) {
    anchored.push_back(regress(seen, {.pairs = true, .without = mode}));
  }
  // The weights are proportional to what the main effects leave unexplained.
  const Tensor scatter = matmul(transpose(additive.weights), additive.weights);
  const std::vector<double> directions = symmetric_eigen(scatter.values<double>(), latent).vectors;
  for (std::int64_t rank = 1; rank <= ranks; ++rank) {
    to_beat = best.error(seen) / required_gain;
    const Tensor basis = tensor({rank, latent}, std::span(directions).first(rank * latent));
    for (const Regression& special : anchored) {
      consider({additive, special, matmul(transpose(basis), basis), rank});
    }
  }
  return best;
}

std::string describe(const Candidate& model, const CombinationTable& table) {
  if (const auto without = model.special.effects.without) {
    return join_text("main effects, and an interaction of rank ", model.rank,
                     " that cancels over each ", table.attributes()[*without].name);
  }
  return model.general.effects.pairs ? "main effects and interactions of pairs" : "main effects";
}

// To the nearest cell that differs in one attribute.
double neighbour_distance(const CombinationTable& table, const Tensor& means, std::int64_t cell) {
  const std::int64_t latent = means.shape()[1];
  const double* const own = &means.values<double>()[cell * latent];
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    for (std::int64_t value = 0; value < table.extents()[mode]; ++value) {
      const std::int64_t offset = (value - table.value(cell, mode)) * table.stride(mode) * latent;
      double squared = 0;
      for (std::int64_t at = 0; at < latent; ++at)
        squared += std::pow(own[at] - own[at + offset], 2);
      if (offset != 0) least = std::min(least, squared);
    }
  }
  return std::sqrt(least);
}

}  // namespace

Completion complete_means(const CombinationTable& table, const std::vector<std::int64_t>& counts,
                          const Tensor& means) {
  const OnHost on_host;  // Factorisations and comparisons keep reading these small matrices.
  Completion result{means.clone(), ones({table.cells()}, DType::f64), 0, "nothing is missing"};
  const AdditiveDesign design(table, counts);
  const std::span<double> trust = result.trust.mutable_values<double>();
  SeenCells seen{table, {}, {}, {}, {}};
  std::vector<std::int64_t> missing;
  std::vector<double> spare;
  for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
    if (counts[cell] == 0) {
      missing.push_back(cell);
      trust[cell] = design.determines(cell) ? std::nan("") : 0;
      continue;
    }
    seen.cells.push_back(cell);
    seen.pictures.push_back(static_cast<double>(counts[cell]));
    const double slack = 1 - design.leverage(cell);
    spare.push_back(slack < 1e-6 ? 0 : slack);
  }
  if (missing.empty()) return result;
  result.method = "the trained prior";
  if (std::ssize(seen.cells) > most_seen_cells) return result;

  const Tensor seen_means = take_rows(means, seen.cells);
  const Tensor grand_mean = mean(seen_means, 0);
  seen.means = seen_means - grand_mean;
  seen.spare = tensor({std::ssize(spare), 1}, std::span<const double>(spare));
  const Candidate model = choose_model(seen);
  result.rank = model.rank;
  result.method = describe(model, table);
  for (const std::int64_t& cell : missing) {
    const Tensor row = model.predict(seen, {&cell, 1}) + grand_mean;
    std::ranges::copy(row.values<double>(),
                      &result.means.mutable_values<double>()[cell * row.size()]);
  }

  // A prediction's squared error is (1 + leverage) times that of one cell.
  const auto tested = std::ranges::count_if(spare, [](double slack) { return slack > 0; });
  if (tested == 0) return result;
  const double cell_error = model.error(seen) / static_cast<double>(tested);
  for (const std::int64_t cell : missing) {
    if (trust[cell] == 0) continue;
    const double error = std::sqrt(cell_error * (1 + design.leverage(cell)));
    trust[cell] = std::max(0.0, 1 - error / neighbour_distance(table, result.means, cell));
  }
  return result;
}

}  // namespace polyad
