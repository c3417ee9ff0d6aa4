// Sums, extremes, and the softmax family that is built on them.
#include <limits>

#include "ops/support.hpp"

namespace polyad {
namespace {

Tensor flatten(const char* op, const Tensor& x) {
  require_real(op, {x});
  return reshape(x, {x.size()});
}

// The result keeps the axis, with an extent of 1.
Tensor reduce(const char* op, Reducer reducer, const Tensor& x, int axis) {
  require_real(op, {x});
  const Axis around = around_axis(x.shape(), checked_axis(op, x, axis));
  require(reducer == Reducer::sum || around.length > 0, op, ": axis ", axis, " of shape ",
          x.shape(), " is empty");
  Tensor result = empty(with_extent(x.shape(), axis, 1), x.dtype());
  backend().reduce(x.dtype(), reducer, around, raw(x), raw(result));
  return result;
}

Shape without_axis(const Shape& shape, int axis) {
  if (axis < 0) axis += shape.rank();
  return joined(sub_shape(shape, 0, axis), sub_shape(shape, axis + 1, shape.rank()));
}

Tensor drop_axis_unless(bool keep_axis, const Tensor& x, int axis) {
  return keep_axis ? x : reshape(x, without_axis(x.shape(), axis));
}

Tensor extreme(const char* op, Reducer reducer, const Tensor& x, int axis) {
  const Tensor result = reduce(op, reducer, x, axis);
  return record(
      op, result, {x},
      [op, axis, x = Saved(x), result = Saved(result)](const Tensor& grad, InputGradients& inputs) {
        const Tensor winners = map(op, Binary::equal, *x, *result);
        inputs.add(0, gate(grad / sum(winners, axis, true), winners));
      });
}

// The maximum, which is subtracted before exponentials so that they cannot overflow. It is kept
// finite, because infinity minus itself is not a number.
Tensor finite_peak(const char* op, const Tensor& x, int axis) {
  const Tensor peak = reduce(op, Reducer::max, x, axis);
  const double most = x.dtype() == DType::f32 ? std::numeric_limits<float>::max()
                                              : std::numeric_limits<double>::max();
  return clamp(peak, -most, most);
}

Tensor below_peak(const char* op, const Tensor& x, int axis) {
  const Tensor peak = finite_peak(op, x, axis);
  return x.detach() - peak;
}

}  // namespace

Tensor sum(const Tensor& x, int axis, bool keep_axis) {
  const Tensor result = reduce("sum", Reducer::sum, x, axis);
  const Tensor total =
      record("sum", result, {x}, [shape = x.shape()](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, broadcast_to(grad, shape));
      });
  return drop_axis_unless(keep_axis, total, axis);
}

Tensor mean(const Tensor& x, int axis, bool keep_axis) {
  require_real("mean", {x});
  const Index count = x.shape()[checked_axis("mean", x, axis)];
  return sum(x, axis, keep_axis) / static_cast<double>(count);
}

Tensor max(const Tensor& x, int axis, bool keep_axis) {
  return drop_axis_unless(keep_axis, extreme("max", Reducer::max, x, axis), axis);
}

Tensor min(const Tensor& x, int axis, bool keep_axis) {
  return drop_axis_unless(keep_axis, extreme("min", Reducer::min, x, axis), axis);
}

Tensor sum(const Tensor& x) { return sum(flatten("sum", x), 0); }
Tensor mean(const Tensor& x) { return mean(flatten("mean", x), 0); }
Tensor max(const Tensor& x) { return max(flatten("max", x), 0); }
Tensor min(const Tensor& x) { return min(flatten("min", x), 0); }

Tensor argmax(const Tensor& x, int axis) {
  axis = checked_axis("argmax", x, axis);
  const Axis around = around_axis(x.shape(), axis);
  require(around.length > 0, "argmax: axis ", axis, " of shape ", x.shape(), " is empty");
  require(around.length <= INT32_MAX, "argmax: axis ", axis, " of shape ", x.shape(),
          " is too long for i32");
  Tensor result = empty(without_axis(x.shape(), axis), DType::i32);
  backend().argmax(x.dtype(), around, raw(x), static_cast<std::int32_t*>(raw(result)));
  return result;
}

Tensor logsumexp(const Tensor& x, int axis, bool keep_axis) {
  const Tensor peak = finite_peak("logsumexp", x, axis);
  const Tensor result = peak + log(sum(exp(x.detach() - peak), axis, true));
  const Tensor total = record("logsumexp", result, {x},
                              [axis, x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
                                inputs.add(0, grad * softmax(*x, axis));
                              });
  return drop_axis_unless(keep_axis, total, axis);
}

Tensor softmax(const Tensor& x, int axis) {
  const Tensor weights = exp(below_peak("softmax", x, axis));
  const Tensor y = weights / sum(weights, axis, true);
  return record("softmax", y, {x},
                [axis, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, *y * (grad - sum(grad * *y, axis, true)));
                });
}

Tensor log_softmax(const Tensor& x, int axis) {
  const Tensor shifted = below_peak("log_softmax", x, axis);
  const Tensor y = shifted - log(sum(exp(shifted), axis, true));
  return record("log_softmax", y, {x},
                [axis, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, grad - exp(*y) * sum(grad, axis, true));
                });
}

}  // namespace polyad
