#include "ops/support.hpp"

#include <algorithm>
#include <cmath>

namespace polyad {
namespace {

// The extent of an axis counted from the end, where missing leading axes have extent 1.
Index extent_from_end(const Shape& shape, int axis) {
  return -axis <= shape.rank() ? shape[axis] : 1;
}

bool is_i32(double value) {
  return value >= INT32_MIN && value <= INT32_MAX && value == std::floor(value);
}

}  // namespace

void require_defined(const char* op, const Tensor& x) {
  if (!x.defined()) reject(op, ": an operand is undefined: ", detail::TensorAccess::why_missing(x));
}

void require_one_dtype(const char* op, const Tensor& a, const Tensor& b) {
  require_defined(op, a);
  require_defined(op, b);
  require(a.dtype() == b.dtype(), op, ": the operands are ", a.dtype(), " and ", b.dtype(),
          ". Convert one with cast()");
}

void require_real(const char* op, std::initializer_list<Tensor> operands, const Tensor& optional) {
  const auto check = [&](const Tensor& operand) {
    require(!is_integer(operand), op, ": needs f32 or f64, not i32. Convert it with cast()");
    require_one_dtype(op, *operands.begin(), operand);
  };
  std::ranges::for_each(operands, check);
  if (optional.defined()) check(optional);
}

void require_per_channel(const char* op, const char* name, const Tensor& values, Index channels) {
  if (!values.defined()) return;
  require(values.shape() == Shape{channels}, op, ": the ", name, " has shape ", values.shape(),
          ", not [", channels, "]");
}

void require_addressable(const char* op, const Tensor& x, Index count) {
  require(count <= INT32_MAX, op, ": shape ", x.shape(), " is too large for i32 indices");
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

std::bitset<Shape::max_rank> checked_axes(const char* op, const Tensor& x, const Axes& axes) {
  require_defined(op, x);
  std::bitset<Shape::max_rank> chosen;
  for (const Index named : axes) {
    const int axis = checked_axis(op, x, static_cast<int>(named));
    require(!chosen[axis], op, ": axis ", axis, " of shape ", x.shape(), " is named twice");
    chosen[axis] = true;
  }
  return chosen;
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

Shape without_axis(const Shape& shape, int axis) {
  return joined(sub_shape(shape, 0, axis), sub_shape(shape, axis + 1, shape.rank()));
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

Tensor widened(const Tensor& x) { return is_integer(x) ? cast(x, DType::f64) : x; }

Tensor narrowed(const char* op, const Tensor& wide) {
  for (const double value : wide.values<double>())
    require(is_i32(value), op, ": ", value, " is no i32. Convert the operands with cast()");
  return cast(wide, DType::i32);
}

void require_storable(const char* op, const Tensor& x, double value) {
  require_defined(op, x);
  require(!is_integer(x) || is_i32(value), op, ": the tensor is i32, but ", value,
          " is not. Convert the tensor with cast()");
}

Tensor scalar_like(const char* op, const Tensor& like, double value) {
  require_storable(op, like, value);
  return full({}, value, like.dtype());
}

Tensor map(const Unary& function, const Tensor& x) {
  Tensor result = empty_like(x);
  backend().map(x.dtype(), function, x.size(), raw(x), raw(result));
  count_flops(x.size());
  return result;
}

Tensor map(const char* op, Binary function, const Tensor& a, const Tensor& b) {
  if (is_integer(a) && is_integer(b))
    return narrowed(op, map(op, function, widened(a), widened(b)));
  require_real(op, {a, b});
  Tensor result = empty(broadcast_shapes(op, a.shape(), b.shape()), a.dtype());
  const Walk walk = broadcast_walk(result.shape(), a.shape(), b.shape());
  backend().map(a.dtype(), function, walk, raw(a), raw(b), raw(result));
  count_flops(result.size());
  return result;
}

Tensor gate(const Tensor& x, const Tensor& mask) {
  return record_differentiable(
      "gate", map("gate", Binary::gate, x, mask), {x},
      [shape = x.shape(), mask = Saved(mask)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, sum_to(gate(grad, *mask), shape));
      });
}

Tensor through_rectifier(const Tensor& gradient, const Tensor& y, double slope,
                         const Tensor& bias_gradient) {
  const Tensor passed = overwritable(gradient);
  const Channels layout =
      bias_gradient.defined() ? as_channels(gradient) : Channels{y.dtype(), y.size(), 1};
  backend().rectifier_gradient(layout, slope, raw(y), raw(gradient), raw(passed),
                               raw(bias_gradient));
  count_flops(y.size(), bias_gradient.defined() ? 2 : 1);
  return record_differentiable("rectifier's gradient", passed, {gradient},
                               [slope, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, through_rectifier(grad, *y, slope));
                               });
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
      total = sum(reshape(total, {outer, length, sub_shape(full, last, full.rank()).size()}), 1);
    if (last < full.rank()) outer *= full[last];
  }
  return reshape(total, shape);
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
  const Shape channels{grad.shape()[-1]};
  const bool is_rectified = result_->defined();
  // The rectifier's kernel can add up the bias's gradient on its way, but cannot record that.
  const bool fuses_bias = is_rectified && inputs.wanted(bias) && !is_recording();
  Tensor bias_gradient = fuses_bias ? empty(channels, grad.dtype()) : Tensor();
  Tensor passed = is_rectified
                      ? through_rectifier(grad, *result_, epilogue_.negative_slope, bias_gradient)
                      : grad;
  if (inputs.wanted(bias))
    inputs.add(bias, fuses_bias ? std::move(bias_gradient) : sum_to(passed, channels));
  return passed;
}

}  // namespace polyad
