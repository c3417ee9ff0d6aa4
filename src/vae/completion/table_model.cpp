#include "vae/completion/table_model.hpp"

#include <algorithm>
#include <span>

#include "backend/linalg.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_directions = 4;
// An interaction is tried only if the data leave this many degrees of freedom for each of its
// directions. With fewer, some direction would fit by chance.
constexpr double freedom_per_direction = 3;
constexpr double required_gain = 2;  // A richer model must divide the error by this much.
// A mean of this many pictures is given twice the noise variance of a mean of infinitely many.
constexpr double few_pictures = 10;

// The interactions' prior variance is this fraction of the main effects', and the noise's is this
// fraction of the interactions'. The result is then the least-squares fit, and the simplest one
// where the data leave a choice.
constexpr double variance_ratio = 1e-3;

// The prior covariance of two combinations' means. An attribute's effects sum to zero over its n
// values, so their covariance is 1 - 1/n for the same value, and -1/n otherwise. The covariance of
// an interaction is the product of those of its attributes.
double covariance(const Effects& effects, const CombinationTable& table, std::int64_t first,
                  std::int64_t second) {
  double main = 1, sum = 0, sum_of_squares = 0;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    const double same = table.value(first, mode) == table.value(second, mode) ? 1 : 0;
    const double term = same - 1 / static_cast<double>(table.extents()[mode]);
    if (effects.without != mode) main += term;
    sum += term;
    sum_of_squares += term * term;
  }
  // (sum^2 - sum of squares) / 2 is the sum of the products of all pairs of terms.
  return main + (effects.pairs ? variance_ratio * (sum * sum - sum_of_squares) / 2 : 0);
}

// Returns [combinations.size(), seen].
Tensor covariances(const Effects& effects, const SeenMeans& seen,
                   std::span<const std::int64_t> combinations) {
  Tensor matrix = empty({std::ssize(combinations), std::ssize(seen.combinations)}, DType::f64);
  double* entry = matrix.mutable_values<double>().data();
  for (const std::int64_t first : combinations) {
    for (const std::int64_t second : seen.combinations) {
      *entry++ = covariance(effects, seen.table, first, second);
    }
  }
  return matrix;
}

// The error in predicting mean i without it is weights_i / (K^-1)_ii, so one fit gives them all.
Regression regress(const SeenMeans& seen, const Effects& effects) {
  const std::int64_t size = std::ssize(seen.combinations);
  const double noise = effects.pairs ? variance_ratio * variance_ratio : variance_ratio;
  Tensor factor = covariances(effects, seen, seen.combinations);
  const std::span<double> entries = factor.mutable_values<double>();
  for (std::int64_t row = 0; row < size; ++row) {
    entries[row * size + row] += noise * (1 + few_pictures / seen.pictures[row]);
  }
  // These two calls turn K into a factor F with F' F = K^-1.
  if (!cholesky(entries, size)) throw Error("completing the table of means: a singular system");
  invert_lower(entries, size);
  const Tensor weights = matmul(transpose(factor), matmul(factor, seen.centred));
  return {effects, weights, weights / reshape(sum(square(factor), 0), {size, 1})};
}

// Takes each row from `inside` within the projector's subspace, and from `outside` elsewhere. Both
// are [rows, latent].
Tensor combine(const Tensor& outside, const Tensor& inside, const Tensor& projector) {
  return outside + matmul(inside - outside, projector);
}

}  // namespace

TableModel choose_table_model(const SeenMeans& seen) {
  const std::int64_t latent = seen.centred.shape()[1];
  const Regression additive = regress(seen, {});
  TableModel best{additive, additive, zeros({latent, latent}, DType::f64)};
  double to_beat = best.left_out_error(seen) / required_gain;
  const auto consider = [&](const TableModel& candidate) {
    const double error = candidate.left_out_error(seen);
    if (error >= to_beat) return;
    best = candidate;
    to_beat = error;
  };
  if (seen.table.modes() > 2) {
    const Regression pairwise = regress(seen, {.pairs = true, .without = {}});
    consider({pairwise, pairwise, best.projector});
  }

  const double freedom = sum(seen.freedom).item() + 1e-6;
  const std::int64_t directions_to_try = std::min(
      {most_directions, latent, static_cast<std::int64_t>(freedom / freedom_per_direction)});
  std::vector<Regression> cancelling;  // For each attribute, the one without its main effect.
  for (std::size_t mode = 0; directions_to_try > 0 && mode < seen.table.modes(); ++mode) {
    cancelling.push_back(regress(seen, {.pairs = true, .without = mode}));
  }
  // The additive weights are proportional to what the main effects leave unexplained, so their
  // principal directions are those of the interaction.
  const Tensor scatter = matmul(transpose(additive.weights), additive.weights);
  const std::vector<double> directions = symmetric_eigen(scatter.values<double>(), latent).vectors;
  for (std::int64_t count = 1; count <= directions_to_try; ++count) {
    to_beat = best.left_out_error(seen) / required_gain;
    const Tensor basis = tensor({count, latent}, std::span(directions).first(count * latent));
    for (const Regression& inside : cancelling) {
      consider({additive, inside, matmul(transpose(basis), basis), count});
    }
  }
  return best;
}

Tensor TableModel::predict(const SeenMeans& seen, std::int64_t combination) const {
  const auto by = [&](const Regression& regression) {
    return matmul(covariances(regression.effects, seen, {&combination, 1}), regression.weights);
  };
  return combine(by(outside), by(inside), projector) + seen.grand_mean;
}

Tensor TableModel::left_out() const {
  return combine(outside.left_out, inside.left_out, projector);
}

double TableModel::left_out_error(const SeenMeans& seen) const {
  return sum(seen.freedom * square(left_out())).item();
}

std::string TableModel::describe(const CombinationTable& table) const {
  if (const auto without = inside.effects.without) {
    return join_text("main effects, and an interaction of rank ", interaction_rank,
                     " that cancels over each ", table.attributes()[*without].name);
  }
  return outside.effects.pairs ? "main effects and interactions of pairs" : "main effects";
}

SeenMeans::SeenMeans(const CombinationTable& all, const std::vector<std::int64_t>& counts,
                     const Tensor& means, const AdditiveDesign& design)
    : table(all) {
  std::vector<double> freedoms;
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] == 0) continue;
    combinations.push_back(combination);
    pictures.push_back(static_cast<double>(counts[combination]));
    const double own = 1 - design.leverage(combination);
    freedoms.push_back(own < 1e-6 ? 0 : own);
  }
  const Tensor rows = take_rows(means, combinations);
  grand_mean = mean(rows, 0);
  centred = rows - grand_mean;
  freedom = tensor({std::ssize(freedoms), 1}, std::span<const double>(freedoms));
}

}  // namespace polyad
