// The CP decomposition. The factors of a rank-R model span at most R directions along each mode. So
// the search for them runs on a Tucker core with sides of R, where it is cheap, and only the last
// few sweeps on the tensor itself.
#include "decompose/cp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decompose/als.hpp"
#include "decompose/growth.hpp"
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

Method als_on(const Target& target, Index rank, const CpOptions& options, const char* stage) {
  const double cost = sweep_cost(target.values().shape(), rank);
  const Sweep sweep = [&](Factors& factors) {
    return als_sweep(target.values(), target.squared_norm(), options, factors);
  };
  return {.rank = rank,
          .non_negative = options.non_negative,
          .sweep = reporting(sweep, stage, options.progress),
          .model = cp_model,
          .widen =
              [](Factors& factors, const Factors& terms) {
                factors.resize(terms.size());
                for (std::size_t mode = 0; mode < terms.size(); ++mode)
                  factors[mode] = with_columns(factors[mode], terms[mode], terms[mode].columns());
              },
          .iterations = options.iterations,
          .tolerance = chosen_tolerance(options.tolerance, cost, target.has_missing())};
}

Estimate fit(Target& target, Index rank, const CpOptions& options) {
  Rng rng(options.seed);
  const Method whole = als_on(target, rank, options, "sweeps");
  const Shape shape = target.values().shape();
  Shape sides;
  for (const Index extent : shape) sides.push_back(std::min(extent, rank));
  // A core has no missing cells, and its factors have no bound.
  if (target.has_missing() || options.non_negative || sides == shape)
    return fit_by_growth(target, whole, rng);

  const Compressed small = truncate_modes(target.values(), sides, rng);
  Target core(small.core);
  const Method on_core = als_on(core, rank, options, "sweeps of the core");
  Estimate estimate{fit_by_growth(core, on_core, rng).factors};
  for (int mode = 0; mode < shape.rank(); ++mode) {
    if (sides[mode] < shape[mode])
      estimate.factors[mode] = product(small.bases[mode], estimate.factors[mode]);
  }
  iterate(estimate, whole.sweep, whole.iterations, whole.tolerance);
  return estimate;
}

}  // namespace

CpDecomposition cp_decompose(const Tensor& x, std::int64_t rank, const CpOptions& options) {
  constexpr const char* op = "cp_decompose";
  const DecompositionScope scope(op);
  Target target(op, x);
  require(rank > 0, op, ": the rank must be positive, not ", rank);
  require_stopping(op, options.iterations, options.tolerance);
  require(options.ridge >= 0 && std::isfinite(options.ridge), op,
          ": the ridge must be at least 0, not ", options.ridge);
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
