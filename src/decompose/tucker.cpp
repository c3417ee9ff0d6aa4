// The Tucker decomposition. With orthonormal factors, the best core is x projected onto them, and
// the squared error is |x|^2 - |core|^2. So HOOI makes the core as long as it can: it projects x
// along all modes but one, and turns that mode's factor towards the fibres that are left.
#include <algorithm>
#include <cmath>

#include "decompose/subspaces.hpp"
#include "decompose/target.hpp"
#include "ops/support.hpp"
#include "polyad/decompose.hpp"

namespace polyad {
namespace {

using namespace decompose;

void require_ranks(const char* op, const Shape& shape, const Shape& ranks) {
  bool fit = ranks.rank() == shape.rank();
  for (int mode = 0; fit && mode < shape.rank(); ++mode)
    fit = ranks[mode] > 0 && ranks[mode] <= shape[mode];
  require(fit, op, ": the ranks ", ranks, " do not fit shape ", shape,
          ". Each mode needs one, from 1 to its extent");
}

// x projected along the modes from `first` on.
Tensor projected(Tensor x, const Factors& bases, int first) {
  for (int mode = x.rank() - 1; mode >= first; --mode) x = multiply_mode(x, bases[mode], mode);
  return x;
}

Tensor expanded(Tensor core, const Factors& bases) {
  for (int mode = core.rank() - 1; mode >= 0; --mode)
    core = multiply_mode(core, transposed(bases[mode]), mode);
  return core;
}

// The core comes last among the `parts`, so that it shares their momentum.
double hooi_sweep(Target& target, const Shape& ranks, Factors& parts) {
  const int modes = ranks.rank();
  if (target.has_missing()) target.impute(expanded(to_tensor(parts.back().values(), ranks), parts));
  for (int mode = 0; mode < modes; ++mode) orthonormalize(parts[mode]);
  Tensor done = target.values();  // Projected along the modes that have had their turn.
  for (int mode = 0; mode < modes; ++mode) {
    if (parts[mode].size() == 0) continue;
    refine_basis(projected(done, parts, mode + 1), mode, parts[mode]);
    done = multiply_mode(done, parts[mode], mode);
  }
  parts.back() = to_matrix(done);
  const double captured = dot(parts.back().values(), parts.back().values());
  return std::sqrt(std::max(target.squared_norm() - captured, 0.0));
}

Factors all_singular_vectors(const Tensor& x, const Shape& ranks) {
  Factors bases;
  for (int mode = 0; mode < x.rank(); ++mode)
    bases.push_back(singular_vectors(x, mode, ranks[mode]));
  return bases;
}

TuckerDecomposition finished(const Target& target, const Tensor& core, const Factors& bases,
                             DType dtype) {
  TuckerDecomposition result{cast(core * target.scale(), dtype), {}};
  for (const Matrix& basis : bases)
    result.factors.push_back(to_tensor(basis.values(), {basis.rows(), basis.columns()}, dtype));
  result.report = {.error = target.error_of(expanded(core, bases)), .converged = true};
  return result;
}

}  // namespace

TuckerDecomposition hosvd(const Tensor& x, const Shape& ranks) {
  const DecompositionScope scope("hosvd");
  const Target target("hosvd", x);
  require_ranks("hosvd", x.shape(), ranks);
  require(!target.has_missing(), "hosvd: a cell is NaN. tucker_decompose() takes missing cells");
  const Factors bases = all_singular_vectors(target.values(), ranks);
  return finished(target, projected(target.values(), bases, 0), bases, x.dtype());
}

TuckerDecomposition tucker_decompose(const Tensor& x, const Shape& ranks,
                                     const TuckerOptions& options) {
  constexpr const char* op = "tucker_decompose";
  const DecompositionScope scope(op);
  Target target(op, x);
  require_ranks(op, x.shape(), ranks);
  require_stopping(op, options.iterations, options.tolerance);
  Rng rng;
  const Compressed start = truncate_modes(target.values(), ranks, rng);
  Estimate estimate{start.bases};
  estimate.factors.push_back(to_matrix(start.core));
  const double cost =
      4 * static_cast<double>(x.size()) * static_cast<double>(std::ranges::max(ranks));
  iterate(
      estimate, [&](Factors& parts) { return hooi_sweep(target, ranks, parts); },
      options.iterations, chosen_tolerance(options.tolerance, cost, target.has_missing()));

  // Any turn of a factor within its span fits as well. This one puts the strongest columns first.
  const Tensor core = to_tensor(estimate.factors.back().values(), ranks);
  const Factors turns = all_singular_vectors(core, ranks);
  Factors bases = turns;
  for (int mode = 0; mode < x.rank(); ++mode) {
    if (estimate.factors[mode].size() > 0)
      bases[mode] = product(estimate.factors[mode], turns[mode]);
  }
  TuckerDecomposition result = finished(target, projected(core, turns, 0), bases, x.dtype());
  result.report.iterations = estimate.iterations;
  result.report.converged = estimate.converged;
  return result;
}

Tensor reconstruct(const TuckerDecomposition& tucker) {
  const OpScope scope("reconstruct");
  require_real("reconstruct", {tucker.core});
  require(std::ssize(tucker.factors) == tucker.core.rank(), "reconstruct: the core has shape ",
          tucker.core.shape(), ", but there are ", tucker.factors.size(), " factors");
  Tensor x = tucker.core;
  for (int mode = tucker.core.rank() - 1; mode >= 0; --mode)
    x = mode_product(x, tucker.factors[mode], mode);
  return x;
}

}  // namespace polyad
