// The symmetric CP decomposition. ALS cannot keep the factors equal, but where the decomposition is
// unique it ends with equal ones anyway. So its result is the start for L-BFGS on a single factor,
// and is shaken for further starts if that ends worse.
#include <cmath>

#include "decompose/cp.hpp"
#include "decompose/target.hpp"
#include "ops/support.hpp"
#include "polyad/linalg.hpp"
#include "polyad/optim.hpp"

namespace polyad {
namespace {

using namespace decompose;

constexpr const char* op = "symmetric_cp_decompose";

// `known` is 0 at missing cells.
void require_symmetric(const Tensor& x, const Tensor& known) {
  for (int axis = 1; axis < x.rank(); ++axis) {
    require(x.shape()[axis] == x.shape()[0], op, ": the extents of shape ", x.shape(), " differ");
    const Tensor gaps = (x - transpose(x, 0, axis)) * known * transpose(known, 0, axis);
    require(sum(square(gaps)).item() <= 1e-6, op, ": the tensor changes when axes 0 and ", axis,
            " are swapped. symmetrize() gives the nearest one that does not");
  }
}

// The weights start as those that best match the free fit, with this factor in every mode.
CpDecomposition fit_from(const Tensor& first_factor, const CpDecomposition& free,
                         const Target& target, const Tensor& known, const CpOptions& options) {
  const int order = known.rank();
  Tensor factor = first_factor.clone(), overlaps = free.weights;
  for (const Tensor& other : free.factors) overlaps = overlaps * matmul(transpose(factor), other);
  Tensor weights = least_squares(pow(matmul(transpose(factor), factor), order), sum(overlaps, 1));
  CpDecomposition fit{weights, std::vector(order, factor)};
  const LbfgsReport report =
      minimize_lbfgs({weights.set_requires_grad(), factor.set_requires_grad()},
                     [&] { return sum(square(known * (reconstruct(fit) - target.values()))); },
                     {.iterations = options.iterations,
                      .gradient_tolerance = 1e-10,
                      .loss_tolerance = options.tolerance > 0 ? options.tolerance : 1e-10});
  fit.report = {std::sqrt(report.loss), report.iterations, report.converged};
  return fit;
}

}  // namespace

CpDecomposition decompose::normalized_symmetric(const Tensor& weights, const Tensor& factor,
                                                int order, DType dtype) {
  const Tensor signs = order % 2 == 1 ? 1 - 2 * (weights < 0) : ones({}, DType::f64);
  return normalized({weights.detach() * signs, std::vector(order, factor.detach() * signs)}, dtype);
}

CpDecomposition symmetric_cp_decompose(const Tensor& x, std::int64_t rank,
                                       const CpOptions& options) {
  const DecompositionScope scope(op);
  const Target target(op, x);
  const Tensor known = cast(equal(x, x), DType::f64);
  require_symmetric(target.values(), known);
  require(!options.non_negative && options.ridge == 0, op,
          ": it takes neither a bound nor a ridge");
  const CpDecomposition start = cp_decompose(where(known, target.values(), NAN), rank, options);

  Rng rng(options.seed);
  CpDecomposition best = fit_from(start.factors[0], start, target, known, options);
  // No symmetric fit is better than the best free one.
  for (int retry = 0; retry < 8 && best.report.error > 1.001 * start.report.error + 1e-6; ++retry) {
    const Tensor draws = randn_like(start.factors[0], rng) / std::sqrt(x.shape()[0]);
    CpDecomposition trial = fit_from(start.factors[0] + draws, start, target, known, options);
    if (trial.report.error < best.report.error) best = std::move(trial);
  }
  CpDecomposition result =
      normalized_symmetric(best.weights * target.scale(), best.factors[0], x.rank(), x.dtype());
  result.report = best.report;
  return result;
}

}  // namespace polyad
