// Arithmetic between tensors, which broadcasts, and between a tensor and a number.
#include "ops/support.hpp"

namespace polyad {
namespace {

// An operand is kept only if the gradient that would read it is needed.
Saved saved_if(bool needed, const Tensor& x) { return needed ? Saved(x) : Saved(); }

Tensor affine(const char* op, const Tensor& x, double factor, double offset) {
  const OpScope scope(op);
  require_real(op, {x});
  return record(op, map({Unary::affine, factor, offset}, x), {x},
                [factor](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, factor == 1 ? grad : factor * grad);
                });
}

Tensor extremum(const char* op, Binary function, const Tensor& a, const Tensor& b) {
  const OpScope scope(op);
  const Tensor result = map(op, function, a, b);
  return record(op, result, {a, b},
                [op, a = Saved(a), b_shape = b.shape(), result = Saved(result)](
                    const Tensor& grad, InputGradients& inputs) {
                  const Tensor a_won = map(op, Binary::equal, *a, *result);
                  if (inputs.wanted(0)) inputs.add(0, sum_to(gate(grad, a_won), a->shape()));
                  if (inputs.wanted(1)) inputs.add(1, sum_to(gate(grad, 1 - a_won), b_shape));
                });
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) {
  const OpScope scope("add");
  const Tensor result = map("add", Binary::add, a, b);
  return record(
      "add", result, {a, b},
      [a_shape = a.shape(), b_shape = b.shape()](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad, a_shape));
        if (inputs.wanted(1)) inputs.add(1, sum_to(grad, b_shape));
      });
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  const OpScope scope("subtract");
  const Tensor result = map("subtract", Binary::subtract, a, b);
  return record(
      "subtract", result, {a, b},
      [a_shape = a.shape(), b_shape = b.shape()](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad, a_shape));
        if (inputs.wanted(1)) inputs.add(1, -sum_to(grad, b_shape));
      });
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  const OpScope scope("multiply");
  const Tensor result = map("multiply", Binary::multiply, a, b);
  return record("multiply", result, {a, b},
                [a_shape = a.shape(), b_shape = b.shape(), a = saved_if(b.requires_grad(), a),
                 b = saved_if(a.requires_grad(), b)](const Tensor& grad, InputGradients& inputs) {
                  if (inputs.wanted(0)) inputs.add(0, sum_to(grad * *b, a_shape));
                  if (inputs.wanted(1)) inputs.add(1, sum_to(grad * *a, b_shape));
                });
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  const OpScope scope("divide");
  const Tensor result = map("divide", Binary::divide, a, b);
  return record("divide", result, {a, b},
                [a_shape = a.shape(), b = Saved(b), result = saved_if(b.requires_grad(), result)](
                    const Tensor& grad, InputGradients& inputs) {
                  const Tensor scaled = grad / *b;
                  if (inputs.wanted(0)) inputs.add(0, sum_to(scaled, a_shape));
                  if (inputs.wanted(1)) inputs.add(1, -sum_to(scaled * *result, b->shape()));
                });
}

Tensor maximum(const Tensor& a, const Tensor& b) {
  return extremum("maximum", Binary::maximum, a, b);
}
Tensor minimum(const Tensor& a, const Tensor& b) {
  return extremum("minimum", Binary::minimum, a, b);
}

Tensor maximum(const Tensor& a, double b) {
  const OpScope scope("maximum");
  require_real("maximum", {a});
  return maximum(a, full({}, b, a.dtype()));
}

Tensor minimum(const Tensor& a, double b) {
  const OpScope scope("minimum");
  require_real("minimum", {a});
  return minimum(a, full({}, b, a.dtype()));
}

Tensor operator+(const Tensor& a, double b) { return affine("add", a, 1, b); }
Tensor operator+(double a, const Tensor& b) { return affine("add", b, 1, a); }
Tensor operator-(const Tensor& a, double b) { return affine("subtract", a, 1, -b); }
Tensor operator-(double a, const Tensor& b) { return affine("subtract", b, -1, a); }
// Adding -0 changes nothing, not even the sign of a zero.
Tensor operator*(const Tensor& a, double b) { return affine("multiply", a, b, -0.0); }
Tensor operator*(double a, const Tensor& b) { return b * a; }
Tensor operator-(const Tensor& x) { return affine("negate", x, -1, -0.0); }

Tensor operator/(const Tensor& a, double b) {
  const OpScope scope("divide");
  require_real("divide", {a});
  return record("divide", map({Unary::divide_by, b}, a), {a},
                [b](const Tensor& grad, InputGradients& inputs) { inputs.add(0, grad / b); });
}

Tensor operator/(double a, const Tensor& b) {
  const OpScope scope("divide");
  require_real("divide", {b});
  const Tensor result = map({Unary::divide_into, a}, b);
  return record("divide", result, {b},
                [b = Saved(b), result = Saved(result)](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, -grad * *result / *b);
                });
}

}  // namespace polyad
