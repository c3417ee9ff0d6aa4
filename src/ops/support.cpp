#include "ops/support.hpp"

#include <algorithm>
#include <cmath>

namespace polyad {
namespace {

// The extent of an axis counted from the end, where missing leading axes have extent 1.
Index extent_from_end(const Shape& shape, int axis) {
  return -axis <= shape.rank() ? shape[axis] : 1;
}

}  // namespace

void require_defined(const char* op, const Tensor& x) {
  require(x.defined(), op, ": an operand is undefined");
}

void require_real(const char* op, std::initializer_list<Tensor> operands, const Tensor& optional) {
  const auto check = [&](const Tensor& operand) {
    require_defined(op, operand);
    const DType dtype = operand.dtype();
    require(dtype != DType::i32, op, ": needs f32 or f64, not i32. Convert it with cast()");
    require(dtype == operands.begin()->dtype(), op, ": the operands are ",
            operands.begin()->dtype(), " and ", dtype, ". Convert one with cast()");
  };
  std::ranges::for_each(operands, check);
  if (optional.defined()) check(optional);
}

void require_per_channel(const char* op, const char* name, const Tensor& values, Index channels) {
  if (!values.defined()) return;
  require(values.shape() == Shape{channels}, op, ": the ", name, " has shape ", values.shape(),
          ", not [", channels, "]");
}

void require_indices(const char* op, const Tensor& indices, Index bound) {
  require_defined(op, indices);
  require(indices.dtype() == DType::i32, op, ": indices must be i32, not ", indices.dtype());
  if (storage_of(indices)->index_bound <= bound) return;
  for (const std::int32_t index : indices.values<std::int32_t>()) {
    require(index >= 0 && index < bound, op, ": index ", index, " is outside [0, ", bound, ")");
  }
}

void require_slope(const char* op, double negative_slope) {
  require(negative_slope >= 0 && std::isfinite(negative_slope), op,
          ": the activation's slope must be at least 0, not ", negative_slope);
}

int checked_axis(const char* op, const Tensor& x, int axis) {
  require_defined(op, x);
  require(axis >= -x.rank() && axis < x.rank(), op, ": shape ", x.shape(), " has no axis ", axis);
  return axis < 0 ? axis + x.rank() : axis;
}

Axis around_axis(const Shape& shape, int axis) {
  return {sub_shape(shape, 0, axis).size(), shape[axis],
          sub_shape(shape, axis + 1, shape.rank()).size()};
}

Channels as_channels(const Tensor& x) {
  return {x.dtype(), sub_shape(x.shape(), 0, x.rank() - 1).size(), x.shape()[-1]};
}

Shape sub_shape(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last));
}

Shape joined(Shape front, const Shape& back) {
  for (const Index extent : back) front.push_back(extent);
  return front;
}

Shape with_extent(Shape shape, int axis, Index extent) {
  shape[axis] = extent;
  return shape;
}

Shape strides_of(const Shape& shape) {
  Shape strides = shape;
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::optional<Shape> common_shape(const Shape& a, const Shape& b) {
  Shape shape;
  for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    const Index left = extent_from_end(a, axis);
    const Index right = extent_from_end(b, axis);
    if (left != right && left != 1 && right != 1) return std::nullopt;
    shape.push_back(left == 1 ? right : left);
  }
  return shape;
}

Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b) {
  const std::optional<Shape> shape = common_shape(a, b);
  require(shape.has_value(), op, ": shapes ", a, " and ", b, " do not broadcast");
  return *shape;
}

Walk broadcast_walk(const Shape& shape, const Shape& first, const Shape& second) {
  const Shape first_strides = strides_of(first);
  const Shape second_strides = strides_of(second);
  Walk walk;
  for (int axis = -shape.rank(); axis < 0; ++axis) {
    walk.add_loop(shape[axis], extent_from_end(first, axis) == 1 ? 0 : first_strides[axis],
                  extent_from_end(second, axis) == 1 ? 0 : second_strides[axis]);
  }
  return walk;
}

Tensor map(const Unary& function, const Tensor& x) {
  Tensor result = empty_like(x);
  backend().map(x.dtype(), function, x.size(), raw(x), raw(result));
  count_flops(x.size());
  return result;
}

Tensor map(const char* op, Binary function, const Tensor& a, const Tensor& b) {
  require_real(op, {a, b});
  Tensor result = empty(broadcast_shapes(op, a.shape(), b.shape()), a.dtype());
  const Walk walk = broadcast_walk(result.shape(), a.shape(), b.shape());
  backend().map(a.dtype(), function, walk, raw(a), raw(b), raw(result));
  count_flops(result.size());
  return result;
}

Tensor sum_to(const Tensor& gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  const Shape& full = gradient.shape();
  const auto is_repeated = [&](int axis) {
    return extent_from_end(shape, axis - full.rank()) == 1;
  };
  Tensor total = gradient;
  Index outer = 1;
  // Neighbouring repeated axes, [first, last), are summed in one pass.
  for (int first = 0, last = 0; first < full.rank(); first = last + 1) {
    last = first;
    while (last < full.rank() && is_repeated(last)) ++last;
    const Index length = sub_shape(full, first, last).size();
    if (length != 1)
      total = sum(alias(total, {outer, length, sub_shape(full, last, full.rank()).size()}), 1);
    if (last < full.rank()) outer *= full[last];
  }
  return alias(total, shape);
}

FusedEpilogue::FusedEpilogue(const char* op, const Tensor& bias, Activation activation,
                             const Tensor& result)
    : epilogue_{raw(bias), activation.negative_slope} {
  require_slope(op, activation.negative_slope);
  require_per_channel(op, "bias", bias, result.shape()[-1]);
  // The slope is not negative, so the result's sign tells which side of the rectifier was taken.
  if (activation.negative_slope != 1) result_ = Saved(result);
  count_flops(result.size(), (bias.defined() ? 1 : 0) + (activation.negative_slope != 1 ? 1 : 0));
}

Tensor FusedEpilogue::backward(const Tensor& grad, InputGradients& inputs) const {
  constexpr std::size_t bias = 2;
  const Channels layout = as_channels(grad);
  if (!result_->defined()) {
    if (inputs.wanted(bias)) inputs.add(bias, sum_to(grad, {layout.channels}));
    return grad;
  }
  Tensor passed = overwritable(grad);
  Tensor bias_gradient = inputs.wanted(bias) ? empty({layout.channels}, grad.dtype()) : Tensor();
  backend().rectifier_gradient(layout, epilogue_.negative_slope, raw(*result_), raw(grad),
                               raw(passed), raw(bias_gradient));
  count_flops(grad.size(), bias_gradient.defined() ? 2 : 1);
  inputs.add(bias, std::move(bias_gradient));
  return passed;
}

}  // namespace polyad
