// Limiting the gradients before a step.
#include <cmath>

#include "core/watch.hpp"
#include "optim/checks.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"

namespace polyad {
namespace {

double total_norm(const std::vector<Tensor>& parameters, bool widens) {
  Tensor squares = zeros({}, DType::f64);
  for (const Tensor& parameter : parameters) {
    const Tensor gradient = parameter.grad();
    if (gradient.defined())
      squares =
          squares + cast(sum(square(widens ? cast(gradient, DType::f64) : gradient)), DType::f64);
  }
  return std::sqrt(squares.item());
}

}  // namespace

double clip_grad_norm(const std::vector<Tensor>& parameters, double limit) {
  const OpScope scope("clip_grad_norm");
  require(limit >= 0, "clip_grad_norm: the limit must be at least 0, not ", limit);
  require_distinct_parameters("clip_grad_norm", parameters);
  // f32 is quicker, but it is just the gradients that need clipping whose squares may overflow it.
  double norm = total_norm(parameters, false);
  if (!(norm > 1e-12 && std::isfinite(norm))) norm = total_norm(parameters, true);
  if (norm <= limit || !std::isfinite(norm)) return norm;
  for (const Tensor& parameter : parameters) {
    Tensor gradient = parameter.grad();
    if (gradient.defined()) gradient.assign(gradient * (limit / norm));
  }
  return norm;
}

void clip_grad_value(const std::vector<Tensor>& parameters, double limit) {
  const OpScope scope("clip_grad_value");
  require(limit >= 0, "clip_grad_value: the limit must be at least 0, not ", limit);
  require_distinct_parameters("clip_grad_value", parameters);
  for (const Tensor& parameter : parameters) {
    Tensor gradient = parameter.grad();
    if (gradient.defined()) gradient.assign(clamp(gradient, -limit, limit));
  }
}

}  // namespace polyad
