// Limiting the gradients before a step.
#include <cmath>

#include "core/watch.hpp"
#include "optim/checks.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"

namespace polyad {

double clip_grad_norm(const std::vector<Tensor>& parameters, double limit) {
  const OpScope scope("clip_grad_norm");
  require(limit >= 0, "clip_grad_norm: the limit must be at least 0, not ", limit);
  require_distinct_parameters("clip_grad_norm", parameters);
  // In f64, since it is just the gradients that need clipping whose squares overflow f32.
  Tensor squares = zeros({}, DType::f64);
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined())
      squares = squares + sum(square(cast(parameter.grad(), DType::f64)));
  }
  const double norm = std::sqrt(squares.item());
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
