// Ops that keep every element, under another shape or in another order.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ops/support.hpp"

namespace polyad {
namespace {

using AxisOrder = std::array<int, Shape::max_rank>;

Shape fill_in_free_extent(Shape shape, const Tensor& x) {
  const auto free_axis = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
  const bool has_free_axis = free_axis < shape.rank();
  const Shape known = has_free_axis ? with_extent(shape, free_axis, 1) : shape;
  const bool is_valid = std::ranges::none_of(known, [](Index extent) { return extent < 0; });
  const bool fits = is_valid && (has_free_axis ? known.size() > 0 && x.size() % known.size() == 0
                                               : known.size() == x.size());
  require(fits, "reshape: shape ", x.shape(), " cannot become ", shape);
  if (has_free_axis) shape[free_axis] = x.size() / known.size();
  return shape;
}

bool swaps_last_two(const AxisOrder& order, int rank) {
  return rank >= 2 && order.at(rank - 1) == rank - 2 &&
         std::is_sorted(order.begin(), order.begin() + rank - 1);
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  const OpScope scope("reshape");
  require_defined("reshape", x);
  return record_differentiable("reshape", alias(x, fill_in_free_extent(shape, x)), {x},
                               [original = x.shape()](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, reshape(grad, original));
                               });
}

Tensor permute(const Tensor& x, std::span<const int> order) {
  const OpScope scope("permute");
  require_defined("permute", x);
  require(std::ssize(order) == x.rank(), "permute: shape ", x.shape(), " has ", x.rank(),
          " axes, but the order names ", order.size());
  const Shape from_strides = strides_of(x.shape());
  Shape shape;
  Shape steps;
  AxisOrder inverse;
  inverse.fill(-1);
  for (const int named : order) {
    const int axis = checked_axis("permute", x, named);
    require(inverse.at(axis) < 0, "permute: the order names axis ", axis, " of shape ", x.shape(),
            " twice");
    inverse.at(axis) = shape.rank();
    shape.push_back(x.shape()[axis]);
    steps.push_back(from_strides[axis]);
  }
  Tensor result;
  if (swaps_last_two(inverse, x.rank()) && !is_integer(x) && x.size() > 0) {
    result = deferred_transpose(x);
  } else {
    const Shape to_strides = strides_of(shape);
    Walk walk;
    for (int axis = 0; axis < shape.rank(); ++axis)
      walk.add_loop(shape[axis], steps[axis], to_strides[axis]);
    result = empty(shape, x.dtype());
    backend().copy(x.dtype(), walk, raw(x), raw(result));
  }
  return record_differentiable(
      "permute", result, {x}, [inverse](const Tensor& grad, InputGradients& inputs) {
        // A product gives a transposed factor its gradient as a transpose too, and the two cancel.
        Tensor stored = swaps_last_two(inverse, grad.rank()) && !is_recording()
                            ? StoredTranspose(grad).values()
                            : Tensor();
        inputs.add(0, stored.defined() ? std::move(stored)
                                       : permute(grad, std::span(inverse).first(grad.rank())));
      });
}

Tensor permute(const Tensor& x, std::initializer_list<int> order) {
  return permute(x, std::span(order.begin(), order.size()));
}

Tensor transpose(const Tensor& x, int first, int second) {
  const OpScope scope("transpose");
  AxisOrder order;
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.at(checked_axis("transpose", x, first)),
            order.at(checked_axis("transpose", x, second)));
  return permute(x, std::span(order).first(x.rank()));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  const OpScope scope("broadcast_to");
  require_defined("broadcast_to", x);
  require(broadcast_shapes("broadcast_to", x.shape(), shape) == shape, "broadcast_to: shape ",
          x.shape(), " cannot become ", shape);
  const Tensor result = empty(shape, x.dtype());
  backend().copy(x.dtype(), broadcast_walk(shape, x.shape(), shape), raw(x), raw(result));
  return record_differentiable("broadcast_to", result, {x},
                               [original = x.shape()](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, sum_to(grad, original));
                               });
}

}  // namespace polyad
