// The symmetric CP decomposition. ALS cannot keep the factors equal, but where the decomposition is
// unique it ends with equal ones anyway. So its result is the start for L-BFGS on a single factor.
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

  // The weights that best match that model with its first factor in every mode.
  const int order = x.rank();
  Tensor factor = start.factors[0];
  Tensor overlaps = start.weights;
  for (const Tensor& other : start.factors) overlaps = overlaps * matmul(transpose(factor), other);
  Tensor weights = least_squares(pow(matmul(transpose(factor), factor), order), sum(overlaps, 1));

  const auto model = [&] {
    return reconstruct(CpDecomposition{weights, std::vector(order, factor)});
  };
  const LbfgsReport report =
      minimize_lbfgs({weights.set_requires_grad(), factor.set_requires_grad()},
                     [&] { return sum(square(known * (model() - target.values()))); },
                     {.iterations = options.iterations,
                      .gradient_tolerance = 1e-10,
                      .loss_tolerance = options.tolerance > 0 ? options.tolerance : 1e-10});
  CpDecomposition result = normalized_symmetric(weights * target.scale(), factor, order, x.dtype());
  result.report = {std::sqrt(report.loss), report.iterations, report.converged};
  return result;
}

}  // namespace polyad
