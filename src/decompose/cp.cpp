// The CP decomposition. ALS can end in a poor local minimum, so several starts are tried. They are
// cheap on a compressed tensor: the factors of a rank-R model span at most R directions along each
// mode, so it can first be fitted to a Tucker core with sides of R. The best is then finished on
// the tensor itself.
#include "decompose/cp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decompose/als.hpp"
#include "decompose/subspaces.hpp"
#include "decompose/target.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

using namespace decompose;

// The multiplications in a sweep: two passes over the tensor, and the equations of each mode.
double sweep_cost(const Shape& shape, Index rank) {
  const auto sides = static_cast<double>(std::accumulate(shape.begin(), shape.end(), Index{0}));
  const auto terms = static_cast<double>(rank);
  return (2 * static_cast<double>(shape.size()) + 4 * sides * terms) * terms;
}

Factors random_factors(const Shape& shape, Index rank, bool non_negative, Rng& rng) {
  // The model then starts at a length of about 1 or less, like the tensor.
  const double length = std::pow(static_cast<double>(rank), -1.0 / shape.rank());
  Factors factors;
  for (const Index extent : shape) {
    const Tensor draws = (non_negative ? rand : randn)({extent, rank}, rng, DType::f64);
    factors.push_back(to_matrix(draws * (length / std::sqrt(extent))));
  }
  return factors;
}

// Each start gets a short run, and the best goes on until it converges.
Estimate best_of_starts(const Shape& shape, Index rank, const Sweep& sweep,
                        const CpOptions& options, bool has_missing, Rng& rng) {
  constexpr int short_run = 30;
  const double cost = sweep_cost(shape, rank);
  const double tolerance = chosen_tolerance(options.tolerance, cost, has_missing);
  const int starts = options.starts > 0
                         ? options.starts
                         : static_cast<int>(std::clamp(2e6 / cost, has_missing ? 3.0 : 1.0, 6.0));
  Estimate best;
  for (int start = 0; start < starts; ++start) {
    Estimate trial{random_factors(shape, rank, options.non_negative, rng)};
    iterate(trial, sweep, starts > 1 ? std::min(short_run, options.iterations) : 1, tolerance);
    if (start == 0 || trial.error < best.error) best = std::move(trial);
  }
  iterate(best, sweep, options.iterations, tolerance);
  return best;
}

Estimate fit(Target& target, Index rank, const CpOptions& options) {
  const Shape shape = target.values().shape();
  const Sweep sweep = [&](Factors& factors) {
    if (target.has_missing()) target.impute(cp_model(factors));
    return als_sweep(target.values(), target.squared_norm(), options, factors);
  };
  Rng rng(options.seed);
  Shape sides;
  for (const Index extent : shape) sides.push_back(std::min(extent, rank));
  // A core has no bounds and no missing cells.
  if (options.non_negative || target.has_missing() || sides == shape)
    return best_of_starts(shape, rank, sweep, options, target.has_missing(), rng);

  const Compressed small = truncate_modes(target.values(), sides, rng);
  const double squared_norm = dot(small.core.values<double>(), small.core.values<double>());
  const Sweep core_sweep = [&](Factors& factors) {
    return als_sweep(small.core, squared_norm, options, factors);
  };
  Estimate estimate{best_of_starts(sides, rank, core_sweep, options, false, rng).factors};
  for (int mode = 0; mode < shape.rank(); ++mode) {
    if (sides[mode] < shape[mode])
      estimate.factors[mode] = product(small.bases[mode], estimate.factors[mode]);
  }
  iterate(estimate, sweep, options.iterations,
          chosen_tolerance(options.tolerance, sweep_cost(shape, rank), false));
  return estimate;
}

}  // namespace

CpDecomposition cp_decompose(const Tensor& x, std::int64_t rank, const CpOptions& options) {
  constexpr const char* op = "cp_decompose";
  const DecompositionScope scope(op);
  Target target(op, x);
  require(rank > 0, op, ": the rank must be positive, not ", rank);
  require_stopping(op, options.iterations, options.tolerance);
  require(options.starts >= 0 && options.ridge >= 0 && std::isfinite(options.ridge), op,
          ": the starts and the ridge must be at least 0, not ", options.starts, " and ",
          options.ridge);
  const Estimate estimate = fit(target, rank, options);
  CpDecomposition found{
      full({rank}, target.scale(), DType::f64),
      {},
      {target.error_of(cp_model(estimate.factors)), estimate.iterations, estimate.converged}};
  for (const Matrix& factor : estimate.factors)
    found.factors.push_back(to_tensor(factor.values(), {factor.rows(), rank}));
  return normalized(std::move(found), x.dtype());
}

CpDecomposition decompose::normalized(CpDecomposition cp, DType dtype) {
  for (Tensor& factor : cp.factors) {
    const Tensor lengths = sqrt(sum(square(factor), 0));
    cp.weights = cp.weights * lengths;
    // A term that has vanished gets any direction.
    factor = where(lengths, factor / where(lengths, lengths, 1), 1 / std::sqrt(factor.shape()[0]));
  }
  const Tensor order = topk(abs(cp.weights), cp.weights.size()).indices;
  cp.weights = cast(gather(cp.weights, order), dtype);
  for (Tensor& factor : cp.factors) factor = cast(gather(factor, order, 1), dtype);
  return cp;
}

Tensor reconstruct(const CpDecomposition& cp) {
  const OpScope scope("reconstruct");
  require_real("reconstruct", {cp.weights});
  require(cp.weights.rank() == 1 && !cp.factors.empty(), "reconstruct: needs weights [rank], not ",
          cp.weights.shape(), ", and at least one factor");
  Shape shape;
  for (const Tensor& factor : cp.factors) {
    require_real("reconstruct", {cp.weights, factor});
    require(factor.rank() == 2 && factor.shape()[1] == cp.weights.size(), "reconstruct: factor ",
            shape.rank(), " has shape ", factor.shape(), ", not [extent, ", cp.weights.size(), "]");
    shape.push_back(factor.shape()[0]);
  }
  Tensor rows = reshape(cp.weights, {1, cp.weights.size()});
  for (std::size_t mode = 0; mode + 1 < cp.factors.size(); ++mode)
    rows = khatri_rao(rows, cp.factors[mode]);
  return reshape(matmul(rows, transpose(cp.factors.back())), shape);
}

}  // namespace polyad
