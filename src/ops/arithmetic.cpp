// Arithmetic between tensors, which broadcasts, and between a tensor and a number.
#include <algorithm>

#include "ops/support.hpp"

namespace polyad {
namespace {

Tensor affine(const char* op, const Tensor& x, double factor, double offset) {
  const OpScope scope(op);
  if (is_integer(x)) {
    require_storable(op, x, factor);
    require_storable(op, x, offset);
    return narrowed(op, affine(op, widened(x), factor, offset));
  }
  require_real(op, {x});
  return record_differentiable(op, map({Unary::affine, factor, offset}, x), {x},
                               [factor](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, factor == 1 ? grad : factor * grad);
                               });
}

Tensor extremum(const char* op, Binary function, const Tensor& a, const Tensor& b) {
  const OpScope scope(op);
  const Tensor result = map(op, function, a, b);
  return record_differentiable(op, result, {a, b},
                               [op, a = Saved(a), b_shape = b.shape(), result = Saved(result)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 const Tensor a_won = map(op, Binary::equal, *a, *result);
                                 if (inputs.wanted(0))
                                   inputs.add(0, sum_to(gate(grad, a_won), a->shape()));
                                 if (inputs.wanted(1))
                                   inputs.add(1, sum_to(gate(grad, 1 - a_won), b_shape));
                               });
}

// C++ would truncate the quotient, and Python would not.
void require_divisible(const Tensor& x) {
  require(!is_integer(x), "divide: needs f32 or f64, not i32. Convert it with cast(), or use ",
          "floor_divide()");
  require_real("divide", {x});
}

Tensor rest_of(const char* op, const Tensor& a, const Tensor& b) {
  require(!is_integer(b) || std::ranges::count(b.values<std::int32_t>(), 0) == 0, op,
          ": an i32 divisor is 0");
  return map(op, Binary::remainder, a, b);
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) {
  const OpScope scope("add");
  const Tensor result = map("add", Binary::add, a, b);
  return record_differentiable(
      "add", result, {a, b},
      [a_shape = a.shape(), b_shape = b.shape()](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad, a_shape));
        if (inputs.wanted(1)) inputs.add(1, sum_to(grad, b_shape));
      });
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  const OpScope scope("subtract");
  const Tensor result = map("subtract", Binary::subtract, a, b);
  return record_differentiable(
      "subtract", result, {a, b},
      [a_shape = a.shape(), b_shape = b.shape()](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad, a_shape));
        if (inputs.wanted(1)) inputs.add(1, -sum_to(grad, b_shape));
      });
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  const OpScope scope("multiply");
  const Tensor result = map("multiply", Binary::multiply, a, b);
  return record_differentiable(
      "multiply", result, {a, b},
      [a_shape = a.shape(), b_shape = b.shape(), a = saved_if(b.requires_grad(), a),
       b = saved_if(a.requires_grad(), b)](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad * *b, a_shape));
        if (inputs.wanted(1)) inputs.add(1, sum_to(grad * *a, b_shape));
      });
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  const OpScope scope("divide");
  require_divisible(a);
  const Tensor result = map("divide", Binary::divide, a, b);
  return record_differentiable(
      "divide", result, {a, b},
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
  return maximum(a, scalar_like("maximum", a, b));
}

Tensor minimum(const Tensor& a, double b) {
  const OpScope scope("minimum");
  return minimum(a, scalar_like("minimum", a, b));
}

// Rounding can carry a / b up to a whole number, but the remainder is exact.
Tensor floor_divide(const Tensor& a, const Tensor& b) {
  const OpScope scope("floor_divide");
  const NoGrad no_grad;
  const Tensor rest = widened(rest_of("floor_divide", a, b)), divisor = widened(b);
  const Tensor quotient = round((widened(a) - where(equal(rest, rest), rest, 0)) / divisor);
  return is_integer(a) ? narrowed("floor_divide", quotient) : quotient;
}

Tensor remainder(const Tensor& a, const Tensor& b) {
  const OpScope scope("remainder");
  const Tensor result = rest_of("remainder", a, b);
  return record_differentiable(
      "remainder", result, {a, b},
      [a = Saved(a), b = Saved(b)](const Tensor& grad, InputGradients& inputs) {
        if (inputs.wanted(0)) inputs.add(0, sum_to(grad, a->shape()));
        if (inputs.wanted(1)) inputs.add(1, -sum_to(grad * floor_divide(*a, *b), b->shape()));
      });
}

Tensor floor_divide(const Tensor& a, double b) {
  return floor_divide(a, scalar_like("floor_divide", a, b));
}

Tensor remainder(const Tensor& a, double b) { return remainder(a, scalar_like("remainder", a, b)); }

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
  require_divisible(a);
  return record_differentiable(
      "divide", map({Unary::divide_by, b}, a), {a},
      [b](const Tensor& grad, InputGradients& inputs) { inputs.add(0, grad / b); });
}

Tensor operator/(double a, const Tensor& b) {
  const OpScope scope("divide");
  require_divisible(b);
  const Tensor result = map({Unary::divide_into, a}, b);
  return record_differentiable(
      "divide", result, {b},
      [b = Saved(b), result = Saved(result)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, -grad * *result / *b);
      });
}

}  // namespace polyad
