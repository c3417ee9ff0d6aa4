// The symmetric CP decomposition of the rows' moment: the moment objective without covariances.
#include <cmath>

#include "decompose/cp.hpp"
#include "decompose/target.hpp"
#include "ops/support.hpp"
#include "polyad/moments.hpp"
#include "polyad/optim.hpp"

namespace polyad {

MixtureParameters moment_cp(const Tensor& rows, std::int64_t rank, int order, Rng& rng) {
  constexpr const char* op = "moment_cp";
  constexpr int starts = 5;
  const decompose::DecompositionScope scope(op);
  require_real(op, {rows});
  require(rows.rank() == 2 && rows.size() > 0 && rank > 0, op,
          ": needs rows [count, n] and a positive rank, not ", rows.shape(), " and ", rank);
  const Tensor wide = cast(rows, DType::f64);
  const double length = std::sqrt(mean(sum(square(wide), 1)).item());
  require(std::isfinite(length) && length > 0, op, ": the rows must be finite, and not all 0");
  const Tensor scaled = wide / length;
  const MomentObjective objective(scaled, {.order = order});

  MixtureParameters best;
  double least = HUGE_VAL;
  for (int start = 0; start < starts; ++start) {
    // Random combinations of the rows lie near the span of the answer.
    const Tensor mixed = matmul(randn({rank, rows.shape()[0]}, rng, DType::f64), scaled);
    MixtureParameters trial{full({rank}, 1 / static_cast<double>(rank), DType::f64),
                            mixed / sqrt(sum(square(mixed), 1, true)),
                            {}};
    const double loss =
        minimize_lbfgs({trial.weights.set_requires_grad(), trial.means.set_requires_grad()},
                       [&] { return objective(trial); },
                       {.iterations = 1000, .gradient_tolerance = 1e-10})
            .loss;
    if (loss < least) best = trial;
    least = std::min(least, loss);
  }
  const CpDecomposition cp = decompose::normalized_symmetric(
      best.weights * std::pow(length, order), transpose(best.means), order, rows.dtype());
  return {cp.weights, transpose(cp.factors[0]), {}};
}

}  // namespace polyad
