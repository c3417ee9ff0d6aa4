// From a random start, ALS often ends with two terms sharing a strong part of the tensor, and none
// on a weak one. So the model is grown: each new term starts as the best fit of what is left, and
// then all are refitted.
//
// Nothing holds a model in the missing cells, so a plain fit often runs off to huge values there.
// Those cells are therefore pulled towards the mean, in proportion to what the model leaves
// unexplained. A tenth of the known cells are hidden for a while, and show how weak the pull may
// be.
#include "decompose/growth.hpp"

#include <algorithm>

#include "decompose/als.hpp"
#include "decompose/subspaces.hpp"

namespace polyad::decompose {
namespace {

Estimate descend(Target& target, const Method& method, Factors start, int iterations,
                 double tolerance) {
  const Sweep sweep = [&](Factors& factors) {
    if (target.has_missing()) target.impute(method.model(factors));
    return method.sweep(factors);
  };
  Estimate estimate{std::move(start)};
  iterate(estimate, sweep, std::min(iterations, method.iterations), tolerance);
  return estimate;
}

// A rough CP decomposition of what the model leaves.
Factors further_terms(const Tensor& rest, Index count, bool is_sparse, bool non_negative,
                      Rng& rng) {
  Factors terms;
  for (int mode = 0; mode < rest.rank(); ++mode) {
    const Index extent = rest.shape()[mode];
    // From a random start, a sparse residual would draw the term onto a single cell.
    terms.push_back(
        is_sparse && count <= extent && extent <= short_mode
            ? shared_directions(rest, mode, count)
            : to_matrix(randn({extent, count}, rng, DType::f64) / std::sqrt(extent * count)));
    if (non_negative)
      std::ranges::for_each(terms.back().values(), [](double& value) { value = std::abs(value); });
  }
  for (int sweep = 0; sweep < 5; ++sweep) als_sweep(rest, 0, {.non_negative = non_negative}, terms);
  return terms;
}

Factors grown(Target& target, const Method& method, Rng& rng) {
  Factors factors;
  for (Index rank = 0; rank < method.rank;) {
    Tensor rest = target.values();
    if (rank > 0) {
      // EM needs many more steps.
      factors =
          descend(target, method, std::move(factors), target.has_missing() ? 30 : 5, 1e-3).factors;
      rest = target.residual(method.model(factors));
    }
    if (target.has_missing()) target.set_pull(0.3 * (rank > 0 ? target.unexplained(rest) : 1));
    // Steps that grow with the rank keep the whole at a few times the cost of the last.
    const Index count = std::clamp<Index>(rank / 8, 1, method.rank - rank);
    method.widen(factors,
                 further_terms(rest, count, target.has_missing(), method.non_negative, rng));
    rank += count;
  }
  return factors;
}

}  // namespace

Estimate fit_by_growth(Target& target, const Method& method, Rng& rng) {
  if (!target.has_missing())
    return descend(target, method, grown(target, method, rng), method.iterations, method.tolerance);

  const auto settled = [&](const Factors& start, double strength, double tolerance) {
    target.set_pull(strength * target.unexplained(target.residual(method.model(start))));
    return descend(target, method, start, method.iterations, tolerance);
  };
  target.hide_cells(0.1, rng);
  Factors trial = grown(target, method, rng), best;
  double least = HUGE_VAL, chosen = 0;
  for (const double strength : {1.0, 0.3, 0.1, 0.03, 0.01}) {
    trial = settled(trial, strength, std::max(method.tolerance, 1e-4)).factors;
    const double error = target.hidden_error(method.model(trial));
    if (error > 1.5 * least) break;
    if (error > least) continue;
    least = error;
    best = trial;
    chosen = strength;
  }
  target.reveal_cells();
  return settled(best, chosen, method.tolerance);
}

Matrix with_columns(const Matrix& left, const Matrix& right, Index count) {
  Matrix both(right.rows(), left.columns() + count);
  for (Index i = 0; i < both.rows(); ++i)
    std::copy_n(right.row(i).begin(), count,
                std::ranges::copy(left.row(i), both.row(i).begin()).out);
  return both;
}

}  // namespace polyad::decompose
