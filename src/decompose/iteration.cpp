// Alternating methods creep along narrow valleys. So each sweep starts from beyond the last result,
// in the direction in which that had moved (Nesterov's momentum). A sweep that then ends worse is
// dropped, and the momentum builds up anew. The error therefore never rises.
#include "decompose/iteration.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "polyad/require.hpp"

namespace polyad::decompose {
namespace {

// Sweeps find the squared error as a difference of numbers near 1, so below this it is rounding.
constexpr double least_error = 5e-8;

Factors extrapolated(const Factors& now, const Factors& before, double momentum) {
  Factors ahead = now;
  for (std::size_t i = 0; i < now.size(); ++i) {
    add_scaled(ahead[i].values(), momentum, now[i].values());
    add_scaled(ahead[i].values(), -momentum, before[i].values());
  }
  return ahead;
}

}  // namespace

Sweep reporting(Sweep sweep, const char* stage, const ProgressCallback& progress) {
  if (!progress) return sweep;
  const auto done = std::make_shared<Index>(0);
  return [sweep = std::move(sweep), stage, &progress, done](Factors& factors) {
    const double error = sweep(factors);
    progress({stage, ++*done});
    return error;
  };
}

void require_stopping(const char* op, int iterations, double tolerance) {
  require(iterations > 0 && tolerance >= 0, op, ": the iterations must be positive and the ",
          "tolerance at least 0, not ", iterations, " and ", tolerance);
}

double chosen_tolerance(double given, double sweep_cost, bool has_missing) {
  if (given > 0) return given;
  // EM takes short steps, so a small gain does not mean that little is left.
  return std::clamp(1e-11 * sweep_cost, 1e-8, has_missing ? 1e-6 : 1e-4);
}

void iterate(Estimate& estimate, const Sweep& sweep, int iterations, double tolerance) {
  Factors before;
  int run = 0;  // Sweeps that have gained since the momentum was last lost.
  int small_gains = 0;
  while (!estimate.converged && estimate.iterations < iterations) {
    const double momentum = run > 1 ? (run - 1.0) / (run + 1.0) : 0;
    Factors trial =
        momentum > 0 ? extrapolated(estimate.factors, before, momentum) : estimate.factors;
    const double error = sweep(trial);
    ++estimate.iterations;
    if (momentum > 0 && !(error <= estimate.error)) {
      run = 0;
      continue;
    }
    small_gains = estimate.error - error <= tolerance * error ? small_gains + 1 : 0;
    estimate.converged = small_gains == 2 || error <= least_error;
    estimate.error = error;
    before = std::exchange(estimate.factors, std::move(trial));
    ++run;
  }
}

}  // namespace polyad::decompose
