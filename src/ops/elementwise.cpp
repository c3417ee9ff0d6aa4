// Functions of each element. Each line gives a function, and then its derivative.
#include <numbers>

#include "backend/formulas.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

// Whether a derivative is written in terms of the input x or the result y. Only that one is kept.
enum class Of { x, y };

template <class Derivative>
Tensor elementwise(const char* op, const Unary& function, const Tensor& x, Of argument,
                   Derivative derivative) {
  const OpScope scope(op);
  require_real(op, {x});
  const Tensor y = map(function, x);
  return record_differentiable(
      op, y, {x},
      [derivative, kept = Saved(argument == Of::x ? x : y)](
          const Tensor& grad, InputGradients& inputs) { inputs.add(0, grad * derivative(*kept)); });
}

Tensor map_gradient(const Unary& function, const Tensor& grad, const Tensor& kept) {
  Tensor passed = overwritable(grad);
  backend().map_gradient(grad.dtype(), function, grad.size(), raw(kept), raw(grad), raw(passed));
  count_flops(2, grad.size());
  return passed;
}

// For the functions that networks apply to large tensors. Their gradient is one kernel, unless it
// is being recorded. Then it is chain(gradient, kept), which is made of ops.
template <class Chain>
Tensor fused(const char* op, const Unary& function, const Tensor& x, Of argument, Chain chain) {
  const OpScope scope(op);
  require_real(op, {x});
  const Tensor y = map(function, x);
  return record_differentiable(
      op, y, {x},
      [function, chain, kept = Saved(argument == Of::x ? x : y)](const Tensor& grad,
                                                                 InputGradients& inputs) {
        inputs.add(0, is_recording() ? chain(grad, *kept) : map_gradient(function, grad, *kept));
      });
}

// The derivative of x sigmoid(u), given u and its own derivative.
Tensor gated_slope(const Tensor& x, const Tensor& u, const Tensor& du) {
  const Tensor gate = sigmoid(u);
  return gate + x * gate * (1 - gate) * du;
}

// Flat almost everywhere, so it records no gradient.
Tensor staircase(const char* op, const Unary& function, const Tensor& x) {
  const OpScope scope(op);
  require_real(op, {x});
  return map(function, x);
}

// Rectifiers touch a network's largest tensors, so their gradient is one kernel.
Tensor rectify(const char* op, const Tensor& x, double slope) {
  const OpScope scope(op);
  require_real(op, {x});
  const Tensor y = map({Unary::rectify, slope}, x);
  // y has x's sign unless the slope is negative, and the next layer keeps y anyway.
  return record_differentiable(
      op, y, {x},
      [slope, kept = Saved(slope < 0 ? x : y)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, through_rectifier(grad, *kept, slope));
      });
}

}  // namespace

Tensor exp(const Tensor& x) {
  return elementwise("exp", {Unary::exp}, x, Of::y, [](const Tensor& y) { return y; });
}

Tensor log(const Tensor& x) {
  return elementwise("log", {Unary::log}, x, Of::x, [](const Tensor& at) { return 1 / at; });
}

Tensor sqrt(const Tensor& x) {
  return elementwise("sqrt", {Unary::sqrt}, x, Of::y, [](const Tensor& y) { return 0.5 / y; });
}

Tensor square(const Tensor& x) {
  if (is_integer(x)) return narrowed("square", square(widened(x)));
  return fused("square", {Unary::square}, x, Of::x,
               [](const Tensor& grad, const Tensor& at) { return 2 * grad * at; });
}

Tensor pow(const Tensor& x, double exponent) {
  return elementwise("pow", {Unary::power, exponent}, x, Of::x, [exponent](const Tensor& at) {
    return exponent * pow(at, exponent == 0 ? 0 : exponent - 1);  // Not 0 / 0 at x = 0.
  });
}

Tensor abs(const Tensor& x) {
  if (is_integer(x)) return narrowed("abs", abs(widened(x)));
  return elementwise("abs", {Unary::abs}, x, Of::x,
                     [](const Tensor& at) { return map({Unary::sign}, at); });
}

Tensor floor(const Tensor& x) { return staircase("floor", {Unary::floor}, x); }
Tensor round(const Tensor& x) { return staircase("round", {Unary::round}, x); }

Tensor sin(const Tensor& x) {
  return elementwise("sin", {Unary::sin}, x, Of::x, [](const Tensor& at) { return cos(at); });
}

Tensor cos(const Tensor& x) {
  return elementwise("cos", {Unary::cos}, x, Of::x, [](const Tensor& at) { return -sin(at); });
}

Tensor tanh(const Tensor& x) {
  return fused("tanh", {Unary::tanh}, x, Of::y,
               [](const Tensor& grad, const Tensor& y) { return grad * (1 - square(y)); });
}

Tensor erf(const Tensor& x) {
  return elementwise("erf", {Unary::erf}, x, Of::x, [](const Tensor& at) {
    return 2 * std::numbers::inv_sqrtpi * exp(-square(at));
  });
}

Tensor sigmoid(const Tensor& x) {
  return fused("sigmoid", {Unary::sigmoid}, x, Of::y,
               [](const Tensor& grad, const Tensor& y) { return grad * (y * (1 - y)); });
}

Tensor softplus(const Tensor& x) {
  return elementwise("softplus", {Unary::softplus}, x, Of::x,
                     [](const Tensor& at) { return sigmoid(at); });
}

Tensor clamp(const Tensor& x, double low, double high) {
  const OpScope scope("clamp");
  require(low <= high, "clamp: the low bound ", low, " is not at most the high bound ", high);
  if (is_integer(x)) return narrowed("clamp", clamp(widened(x), low, high));
  return fused("clamp", {Unary::clamp, low, high}, x, Of::x,
               [low, high](const Tensor& grad, const Tensor& at) {
                 return gate(grad, map({Unary::within, low, high}, at));
               });
}

Tensor relu(const Tensor& x) { return rectify("relu", x, 0); }
Tensor leaky_relu(const Tensor& x, double slope) { return rectify("leaky_relu", x, slope); }

// x times the normal distribution function.
Tensor gelu(const Tensor& x) {
  return fused("gelu", {Unary::gelu}, x, Of::x, [](const Tensor& grad, const Tensor& at) {
    return grad *
           (0.5 + 0.5 * erf(at / std::numbers::sqrt2) + normal_peak * at * exp(-0.5 * square(at)));
  });
}

Tensor gelu_tanh(const Tensor& x) {
  return fused("gelu_tanh", {Unary::gelu_tanh}, x, Of::x, [](const Tensor& grad, const Tensor& at) {
    const Tensor cubic = gelu_cubic * square(at);
    return grad * gated_slope(at, at * (gelu_linear + cubic), gelu_linear + 3 * cubic);
  });
}

Tensor silu(const Tensor& x) {
  return fused("silu", {Unary::silu}, x, Of::x, [](const Tensor& grad, const Tensor& at) {
    return grad * gated_slope(at, at, ones({}, at.dtype()));
  });
}

Tensor cast(const Tensor& x, DType dtype) {
  require_defined("cast", x);
  if (x.dtype() == dtype) return x;
  const OpScope scope("cast");
  Tensor result = empty(x.shape(), dtype);
  result.assign(x);
  return record_differentiable("cast", result, {x},
                               [original = x.dtype()](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, cast(grad, original));
                               });
}

Tensor dropout(const Tensor& x, double probability, Rng& rng) {
  const OpScope scope("dropout");
  require_real("dropout", {x});
  require(probability >= 0 && probability <= 1,
          "dropout: the probability must be from 0 to 1, not ", probability);

  const Tensor kept = map({Unary::within, probability, 1}, rand(x.shape(), rng, x.dtype()));
  return x * (probability < 1 ? kept * (1 / (1 - probability)) : kept);
}

}  // namespace polyad
