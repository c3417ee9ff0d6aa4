// Sums, extremes, and the softmax family that is built on them.
#include <limits>

#include "ops/support.hpp"

namespace polyad {
namespace {

// What a reduction works along, and the shape of its result.
struct ReducedAxes {
  Axis around;
  Shape kept;  // With an extent of 1 for each axis that is reduced, so that it broadcasts back.
  Shape result;
};

Shape without_axis(const Shape& shape, int axis) {
  return joined(sub_shape(shape, 0, axis), sub_shape(shape, axis + 1, shape.rank()));
}

ReducedAxes along(const char* op, const Tensor& x, int axis, bool keep_axis) {
  require_real(op, {x});
  axis = checked_axis(op, x, axis);
  const Shape kept = with_extent(x.shape(), axis, 1);
  return {around_axis(x.shape(), axis), kept, keep_axis ? kept : without_axis(x.shape(), axis)};
}

ReducedAxes everything(const char* op, const Tensor& x) {
  require_real(op, {x});
  return {{1, x.size(), 1}, {}, {}};
}

// Runs the kernel, and records no gradient. The result has the shape `axes.kept`.
Tensor reduce(const char* op, Reducer reducer, const Tensor& x, const ReducedAxes& axes) {
  require(reducer == Reducer::sum || axes.around.length > 0, op, ": shape ", x.shape(),
          " is empty along the axis to reduce");
  Tensor result = empty(axes.kept, x.dtype());
  backend().reduce(x.dtype(), reducer, axes.around, raw(x), raw(result));
  count_flops(x.size());
  return result;
}

Tensor total(const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope("sum");
  return record("sum", alias(reduce("sum", Reducer::sum, x, axes), axes.result), {x},
                [shape = x.shape(), kept = axes.kept](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, broadcast_to(alias(grad, kept), shape));
                });
}

Tensor average(const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope("mean");
  const auto count = static_cast<double>(axes.around.length);
  return record(
      "mean", alias(reduce("mean", Reducer::sum, x, axes) / count, axes.result), {x},
      [count, shape = x.shape(), kept = axes.kept](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, broadcast_to(alias(grad, kept) / count, shape));
      });
}

Tensor extreme(const char* op, Reducer reducer, const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope(op);
  const Tensor result = reduce(op, reducer, x, axes);
  return record(
      op, alias(result, axes.result), {x},
      [op, axes, x = Saved(x), result = Saved(result)](const Tensor& grad, InputGradients& inputs) {
        const Tensor winners = map(op, Binary::equal, *x, *result);
        const Tensor ties = reduce(op, Reducer::sum, winners, axes);
        inputs.add(0, gate(alias(grad, axes.kept) / ties, winners));
      });
}

// The maximum, which is subtracted before exponentials so that they cannot overflow. It is kept
// finite, because infinity minus itself is not a number.
Tensor finite_max(const char* op, const Tensor& x, int axis) {
  const Tensor largest = reduce(op, Reducer::max, x, along(op, x, axis, true));
  const double most = x.dtype() == DType::f32 ? std::numeric_limits<float>::max()
                                              : std::numeric_limits<double>::max();
  return clamp(largest, -most, most);
}

Tensor minus_max(const char* op, const Tensor& x, int axis) {
  const Tensor largest = finite_max(op, x, axis);
  return x.detach() - largest;
}

}  // namespace

Tensor sum(const Tensor& x) { return total(x, everything("sum", x)); }
Tensor mean(const Tensor& x) { return average(x, everything("mean", x)); }
Tensor max(const Tensor& x) { return extreme("max", Reducer::max, x, everything("max", x)); }
Tensor min(const Tensor& x) { return extreme("min", Reducer::min, x, everything("min", x)); }

Tensor sum(const Tensor& x, int axis, bool keep_axis) {
  return total(x, along("sum", x, axis, keep_axis));
}

Tensor mean(const Tensor& x, int axis, bool keep_axis) {
  return average(x, along("mean", x, axis, keep_axis));
}

Tensor max(const Tensor& x, int axis, bool keep_axis) {
  return extreme("max", Reducer::max, x, along("max", x, axis, keep_axis));
}

Tensor min(const Tensor& x, int axis, bool keep_axis) {
  return extreme("min", Reducer::min, x, along("min", x, axis, keep_axis));
}

Tensor argmax(const Tensor& x, int axis) {
  const OpScope scope("argmax");
  axis = checked_axis("argmax", x, axis);
  const Axis around = around_axis(x.shape(), axis);
  require(around.length > 0, "argmax: axis ", axis, " of shape ", x.shape(), " is empty");
  require(around.length <= INT32_MAX, "argmax: axis ", axis, " of shape ", x.shape(),
          " is too long for i32");
  Tensor result = empty(without_axis(x.shape(), axis), DType::i32);
  backend().argmax(x.dtype(), around, raw(x), static_cast<std::int32_t*>(raw(result)));
  storage_of(result)->index_bound = around.length;
  return result;
}

Tensor logsumexp(const Tensor& x, int axis, bool keep_axis) {
  const OpScope scope("logsumexp");
  const Tensor largest = finite_max("logsumexp", x, axis);
  const Tensor result = largest + log(sum(exp(x.detach() - largest), axis, true));
  return record(
      "logsumexp", alias(result, along("logsumexp", x, axis, keep_axis).result), {x},
      [axis, kept = largest.shape(), x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, alias(grad, kept) * softmax(*x, axis));
      });
}

Tensor softmax(const Tensor& x, int axis) {
  const OpScope scope("softmax");
  const Tensor weights = exp(minus_max("softmax", x, axis));
  const Tensor y = weights / sum(weights, axis, true);
  return record("softmax", y, {x},
                [axis, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, *y * (grad - sum(grad * *y, axis, true)));
                });
}

Tensor log_softmax(const Tensor& x, int axis) {
  const OpScope scope("log_softmax");
  const Tensor shifted = minus_max("log_softmax", x, axis);
  const Tensor y = shifted - log(sum(exp(shifted), axis, true));
  return record("log_softmax", y, {x},
                [axis, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
                  inputs.add(0, grad - exp(*y) * sum(grad, axis, true));
                });
}

}  // namespace polyad
