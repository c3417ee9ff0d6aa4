// Sums, extremes, and the softmax family that is built on them.
#include <array>
#include <limits>

#include "backend/fused_kernels.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

// What a reduction works along, and the shape of its result.
struct ReducedAxes {
  Axis around;
  Shape kept;  // With an extent of 1 for each axis that is reduced, so that it broadcasts back.
  Shape result;
};

ReducedAxes everything(const char* op, const Tensor& x) {
  require_defined(op, x);
  return {{1, x.size(), 1}, {}, {}};
}

// Axes [first, last) are reduced as one.
ReducedAxes neighbours(const Shape& shape, int first, int last, const Shape& result) {
  Shape kept = shape;
  for (int axis = first; axis < last; ++axis) kept[axis] = 1;
  return {{sub_shape(shape, 0, first).size(), sub_shape(shape, first, last).size(),
           sub_shape(shape, last, shape.rank()).size()},
          kept,
          result};
}

Tensor total(const Tensor& x, const ReducedAxes& axes);
Tensor average(const Tensor& x, const ReducedAxes& axes);

// Calls reduction(x, ReducedAxes). Sums and means take axes that are not neighbours in turns. For
// the others, whose gradients see the whole, those axes are first moved to the end.
Tensor along(const char* op, const Tensor& x, const Axes& axes, bool keep_axis,
             Tensor (*reduction)(const Tensor&, const ReducedAxes&)) {
  const OpScope scope(op);
  const auto chosen = checked_axes(op, x, axes);
  const auto count = static_cast<int>(chosen.count());
  Shape result;
  std::array<int, Shape::max_rank> order{};
  int front = 0, back = x.rank() - count;
  for (int axis = 0; axis < x.rank(); ++axis) {
    order.at(chosen[axis] ? back++ : front++) = axis;
    if (keep_axis || !chosen[axis]) result.push_back(chosen[axis] ? 1 : x.shape()[axis]);
  }
  const int first = count > 0 ? order.at(front) : 0;
  if (count == 0 || order.at(back - 1) == first + count - 1)
    return reduction(x, neighbours(x.shape(), first, first + count, result));
  if ((reduction == total || reduction == average) && !is_integer(x)) {
    Tensor rest = x;
    for (int i = front; i < back; ++i)
      rest = reduction(rest, neighbours(rest.shape(), order.at(i), order.at(i) + 1,
                                        with_extent(rest.shape(), order.at(i), 1)));
    return reshape(rest, result);
  }
  const Tensor moved = permute(x, std::span(order).first(x.rank()));
  return reduction(moved, neighbours(moved.shape(), front, back, result));
}

// Runs the kernel, and records no gradient. The result has the shape `axes.kept`.
Tensor reduce(const char* op, Reducer reducer, const Tensor& x, const ReducedAxes& axes) {
  if (is_integer(x)) return narrowed(op, reduce(op, reducer, widened(x), axes));
  require(reducer == Reducer::sum || axes.around.length > 0, op, ": shape ", x.shape(),
          " is empty along the axis to reduce");
  Tensor result = empty(axes.kept, x.dtype());
  backend().reduce(x.dtype(), reducer, axes.around, raw(x), raw(result));
  count_flops(x.size());
  return result;
}

Tensor total(const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope("sum");
  return record_differentiable(
      "sum", alias(reduce("sum", Reducer::sum, x, axes), axes.result), {x},
      [shape = x.shape(), kept = axes.kept](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, broadcast_to(reshape(grad, kept), shape));
      });
}

Tensor average(const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope("mean");
  require_real("mean", {x});
  const auto count = static_cast<double>(axes.around.length);
  return record_differentiable(
      "mean", alias(reduce("mean", Reducer::sum, x, axes) / count, axes.result), {x},
      [count, shape = x.shape(), kept = axes.kept](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, broadcast_to(reshape(grad, kept) / count, shape));
      });
}

Tensor extreme(const char* op, Reducer reducer, const Tensor& x, const ReducedAxes& axes) {
  const OpScope scope(op);
  const Tensor result = reduce(op, reducer, x, axes);
  return record_differentiable(
      op, alias(result, axes.result), {x},
      [op, axes, x = Saved(x), result = Saved(result)](const Tensor& grad, InputGradients& inputs) {
        const Tensor winners = map(op, Binary::equal, *x, *result);
        const Tensor ties = reduce(op, Reducer::sum, winners, axes);
        inputs.add(0, gate(reshape(grad, axes.kept) / ties, winners));
      });
}

Tensor largest(const Tensor& x, const ReducedAxes& axes) {
  return extreme("max", Reducer::max, x, axes);
}

Tensor smallest(const Tensor& x, const ReducedAxes& axes) {
  return extreme("min", Reducer::min, x, axes);
}

// The maximum, which is subtracted before exponentials so that they cannot overflow. It is kept
// finite, because infinity minus itself is not a number.
Tensor finite_max(const char* op, const Tensor& x, const ReducedAxes& axes) {
  require_real(op, {x});
  const double most = x.dtype() == DType::f32 ? std::numeric_limits<float>::max()
                                              : std::numeric_limits<double>::max();
  return clamp(reduce(op, Reducer::max, x, axes), -most, most);
}

Tensor composed_softmax(const char* op, bool is_log, const Tensor& x, int axis) {
  const Tensor shifted = x.detach() - finite_max(op, x, neighbours(x.shape(), axis, axis + 1, {}));
  const Tensor weights = exp(shifted), total = sum(weights, axis, true);
  return is_log ? shifted - log(total) : weights / total;
}

// The fused kernels take rows that lie in one piece.
const SoftmaxKernels* kernels_for(const Tensor& x, const Axis& around) {
  return around.inner == 1 && x.size() > 0 ? softmax_kernels(x.dtype()) : nullptr;
}

// The softmax, or its logarithm.
Tensor shares(const char* op, bool is_log, const Tensor& x, int axis) {
  const OpScope scope(op);
  axis = checked_axis(op, x, axis);
  const Axis around = around_axis(x.shape(), axis);
  const Softmax job{around.outer, around.length, is_log};
  const SoftmaxKernels* const kernels = kernels_for(x, around);
  const Tensor y = kernels != nullptr ? empty_like(x) : composed_softmax(op, is_log, x, axis);
  if (kernels != nullptr) {
    kernels->forward(job, floats(x), floats(y));
    count_flops(5, x.size());
  }
  return record_differentiable(
      op, y, {x}, [=, y = Saved(y)](const Tensor& grad, InputGradients& inputs) {
        const SoftmaxKernels* const fused = kernels_for(grad, around);
        if (fused == nullptr || is_recording()) {
          return inputs.add(0, is_log ? grad - exp(*y) * sum(grad, axis, true)
                                      : *y * (grad - sum(grad * *y, axis, true)));
        }
        Tensor passed = overwritable(grad);
        fused->backward(job, floats(*y), floats(grad), floats(passed));
        count_flops(4, grad.size());
        inputs.add(0, std::move(passed));
      });
}

Tensor log_of_total(const Tensor& x, const ReducedAxes& axes) {
  const Tensor shift = finite_max("logsumexp", x, axes);
  const Tensor result =
      shift + log(reduce("logsumexp", Reducer::sum, exp(x.detach() - shift), axes));
  return record_differentiable(
      "logsumexp", alias(result, axes.result), {x},
      [axes, x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
        const auto [outer, length, inner] = axes.around;
        const Tensor weights = softmax(reshape(*x, {outer, length, inner}), 1);
        inputs.add(0, reshape(grad, axes.kept) * reshape(weights, x->shape()));
      });
}

}  // namespace

Tensor sum(const Tensor& x) { return total(x, everything("sum", x)); }
Tensor mean(const Tensor& x) { return average(x, everything("mean", x)); }
Tensor max(const Tensor& x) { return largest(x, everything("max", x)); }
Tensor min(const Tensor& x) { return smallest(x, everything("min", x)); }

Tensor sum(const Tensor& x, const Axes& axes, KeepAxis keep_axis) {
  return along("sum", x, axes, keep_axis, total);
}

Tensor mean(const Tensor& x, const Axes& axes, KeepAxis keep_axis) {
  return along("mean", x, axes, keep_axis, average);
}

Tensor max(const Tensor& x, const Axes& axes, KeepAxis keep_axis) {
  return along("max", x, axes, keep_axis, largest);
}

Tensor min(const Tensor& x, const Axes& axes, KeepAxis keep_axis) {
  return along("min", x, axes, keep_axis, smallest);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, KeepAxis keep_axis) {
  return along("logsumexp", x, axes, keep_axis, log_of_total);
}

Tensor softmax(const Tensor& x, AxisIndex axis) { return shares("softmax", false, x, axis); }
Tensor log_softmax(const Tensor& x, AxisIndex axis) { return shares("log_softmax", true, x, axis); }

// After the round with distance d, each element is the sum of up to 2 d elements that end with it.
// So a few passes do it on any device, and rounding errors grow as in a pairwise sum.
Tensor cumsum(const Tensor& x, AxisIndex axis) {
  const OpScope scope("cumsum");
  axis = checked_axis("cumsum", x, axis);
  const Index length = x.shape()[axis];
  Tensor sums = length > 1 ? x : slice(x, axis, 0);
  for (Index distance = 1; distance < length; distance *= 2)
    sums = sums + pad(slice(sums, axis, 0, length - distance), axis, distance, 0);
  return sums;
}

}  // namespace polyad
