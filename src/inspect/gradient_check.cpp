// Checking gradients against finite differences.
#include <algorithm>
#include <cmath>

#include "autograd/state.hpp"
#include "core/fail.hpp"
#include "polyad/autograd.hpp"
#include "polyad/ops.hpp"

namespace polyad {
namespace {

template <class Loss>
double central_difference(const Loss& loss, Tensor& input, std::int64_t element, double step) {
  const NoGrad no_grad;
  const double original = input.values<double>()[element];
  const auto loss_at = [&](double value) {
    input.mutable_values<double>()[element] = value;
    return loss().item();
  };
  const double slope = (loss_at(original + step) - loss_at(original - step)) / (2 * step);
  input.mutable_values<double>()[element] = original;
  return slope;
}

}  // namespace

double gradient_error(const std::function<Tensor(const std::vector<Tensor>&)>& function,
                      const std::vector<Tensor>& inputs, double step) {
  require(step > 0, "gradient_error: the step must be positive, not ", step);
  const WithGrad with_grad;
  std::vector<Tensor> leaves;
  for (const Tensor& input : inputs) {
    require(input.dtype() != DType::f32,
            "gradient_error: f32 is too coarse for finite differences. Use f64");
    leaves.push_back(input.clone().set_requires_grad(input.dtype() == DType::f64));
  }
  require(std::ranges::any_of(leaves, &Tensor::requires_grad),
          "gradient_error: there is no f64 input to check");

  // A random weighting of the outputs catches errors that would cancel in a plain sum.
  const auto loss = [&] {
    const Tensor output = cast(function(leaves), DType::f64);
    Rng rng;
    return sum(output * randn_like(output, rng));
  };
  if (const Tensor total = loss(); total.requires_grad()) total.backward();

  double largest_error = 0;
  double largest_gradient = 1;
  for (Tensor& leaf : leaves) {
    for (std::int64_t i = 0; leaf.requires_grad() && i < leaf.size(); ++i) {
      const double numeric = central_difference(loss, leaf, i, step);
      const double analytic = leaf.grad().defined() ? leaf.grad().values<double>()[i] : 0;
      if (!std::isfinite(numeric - analytic)) return HUGE_VAL;
      largest_error = std::max(largest_error, std::abs(numeric - analytic));
      largest_gradient = std::max(largest_gradient, std::abs(numeric));
    }
  }
  return largest_error / largest_gradient;
}

}  // namespace polyad
