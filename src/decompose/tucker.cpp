// The Tucker decomposition. With orthonormal factors, the best core is x projected onto them, and
// the squared error is |x|^2 - |core|^2. So HOOI makes the core as long as it can: it projects x
// along all modes but one, and turns that mode's factor towards the fibres that are left.
#include <algorithm>
#include <cmath>

#include "decompose/growth.hpp"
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

// The `parts` are a basis for each mode of this shape, and then the core, so that it shares their
// momentum.
Tensor core_of(const Factors& parts, Shape shape) {
  for (int mode = 0; mode < shape.rank(); ++mode) {
    if (parts[mode].size() > 0) shape[mode] = parts[mode].columns();
  }
  return to_tensor(parts.back().values(), shape);
}

// The terms give the bases new directions, along which the core starts at 0.
void widen(Factors& parts, const Factors& terms, const Shape& shape, const Shape& ranks, Rng& rng) {
  const bool is_first = parts.empty();
  Tensor core = is_first ? Tensor() : core_of(parts, shape);
  parts.resize(shape.rank() + 1);
  Shape sides = shape;
  for (int mode = 0; mode < shape.rank(); ++mode) {
    if (ranks[mode] == shape[mode]) continue;
    const Index added = std::min(terms[mode].columns(), ranks[mode] - parts[mode].columns());
    // A faint random part keeps the columns independent, even when nothing is left to fit.
    Matrix directions =
        to_matrix(randn({shape[mode], terms[mode].columns()}, rng, DType::f64) * 1e-9);
    add_scaled(directions.values(), 1, terms[mode].values());
    parts[mode] = with_columns(parts[mode], directions, added);
    sides[mode] = parts[mode].columns();
    if (!is_first) core = pad(core, mode, 0, added);
  }
  parts.back() = to_matrix(is_first ? zeros(sides, DType::f64) : core);
}

double hooi_sweep(const Target& target, Factors& parts) {
  const int modes = target.values().rank();
  for (int mode = 0; mode < modes; ++mode) orthonormalize(parts[mode]);
  Tensor done = target.values();  // Projected along the modes that have had their turn.
  for (int mode = 0; mode < modes; ++mode) {
    if (parts[mode].size() == 0) continue;
    refine_basis(projected(done, parts, mode + 1), mode, parts[mode]);
    done = multiply_mode(done, parts[mode], mode);
  }
  parts.back() = to_matrix(done);
  return std::sqrt(std::max(target.squared_norm() - squared_norm_of(done), 0.0));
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
  const Shape& shape = x.shape();
  const Index rank = std::ranges::max(ranks);
  const double cost = 4 * static_cast<double>(x.size()) * static_cast<double>(rank);
  Rng rng;
  const Method hooi{
      .rank = rank,
      .non_negative = false,
      .sweep = reporting([&](Factors& parts) { return hooi_sweep(target, parts); }, "sweeps",
                         options.progress),
      .model = [&](const Factors& parts) { return expanded(core_of(parts, shape), parts); },
      .widen = [&](Factors& parts,
                   const Factors& terms) { widen(parts, terms, shape, ranks, rng); },
      .iterations = options.iterations,
      .tolerance = chosen_tolerance(options.tolerance, cost, target.has_missing())};
  Estimate estimate;
  if (target.has_missing()) {
    estimate = fit_by_growth(target, hooi, rng);
  } else {
    const Compressed start = truncate_modes(target.values(), ranks, rng);
    estimate.factors = start.bases;
    estimate.factors.push_back(to_matrix(start.core));
    iterate(estimate, hooi.sweep, hooi.iterations, hooi.tolerance);
  }

  // Any turn of a factor within its span fits as well. This one puts the strongest columns first.
  const Tensor core = core_of(estimate.factors, shape);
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
