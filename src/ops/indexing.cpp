// Ops that take indices, or find them.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/device.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

const std::int32_t* raw_indices(const Tensor& indices) {
  return static_cast<const std::int32_t*>(raw(indices));
}

}  // namespace

Tensor scatter_add(const Tensor& picked, const Tensor& indices, int axis, const Tensor& total) {
  backend().scatter_add(picked.dtype(), around_axis(total.shape(), axis), raw_indices(indices),
                        indices.size(), raw(picked), raw_for_update(total));
  return record_differentiable(
      "scatter_add", total, {picked},
      [axis, indices = Saved(indices)](const Tensor& grad, InputGradients& inputs) {
        inputs.add(0, gather(grad, *indices, axis));
      });
}

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  const OpScope scope("gather");
  axis = checked_axis("gather", x, axis);
  const Axis around = around_axis(x.shape(), axis);
  require_indices("gather", indices, around.length);
  const OnHost on_host(is_host_labels(x) && is_host_labels(indices));
  const Shape leading = joined(sub_shape(x.shape(), 0, axis), indices.shape());
  const Tensor result = empty(joined(leading, sub_shape(x.shape(), axis + 1, x.rank())), x.dtype());
  backend().gather(x.dtype(), around, raw_indices(indices), indices.size(), raw(x), raw(result));
  return record_differentiable("gather", result, {x},
                               [axis, shape = x.shape(), indices = Saved(indices)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 Tensor total = inputs.take(0);
                                 if (!total.defined()) total = zeros(shape, grad.dtype());
                                 total = scatter_add(grad, *indices, axis, total);
                                 inputs.add(0, std::move(total));
                               });
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, AxisIndex axis) {
  constexpr const char* op = "take_along_axis";
  const OpScope scope(op);
  axis = checked_axis(op, x, axis);
  const Axis around = around_axis(x.shape(), axis);
  require_indices(op, indices, around.length);
  require(indices.rank() == x.rank() &&
              without_axis(indices.shape(), axis) == without_axis(x.shape(), axis),
          op, ": indices ", indices.shape(), " may differ from shape ", x.shape(),
          " only along axis ", int{axis});
  require_addressable(op, x, x.size());
  const std::span<const std::int32_t> positions = indices.values<std::int32_t>();
  const Index slab = indices.shape()[axis] * around.inner;
  const Tensor offsets = index_table(indices.size(), [&](Index i) {
    return (i / slab * around.length + positions[i]) * around.inner + i % around.inner;
  });
  return gather(reshape(x, {x.size()}), reshape(offsets, indices.shape()));
}

Tensor one_hot(const Tensor& indices, std::int64_t classes, DType dtype) {
  const OpScope scope("one_hot");
  require(classes > 0, "one_hot: the number of classes must be positive, not ", classes);
  require_indices("one_hot", indices, classes);
  Tensor result = empty(joined(indices.shape(), {classes}), dtype);
  backend().one_hot(dtype, raw_indices(indices), indices.size(), classes, raw(result));
  return result;
}

Tensor argmax(const Tensor& x, AxisIndex axis) {
  const OpScope scope("argmax");
  axis = checked_axis("argmax", x, axis);
  const Axis around = around_axis(x.shape(), axis);
  require(around.length > 0, "argmax: axis ", int{axis}, " of shape ", x.shape(), " is empty");
  require_addressable("argmax", x, around.length);
  Tensor result = empty(without_axis(x.shape(), axis), DType::i32);
  backend().argmax(x.dtype(), around, raw(x), static_cast<std::int32_t*>(raw(result)));
  storage_of(result)->index_bound = around.length;
  return result;
}

// The positions are sorted on the host.
TopK topk(const Tensor& x, std::int64_t k, AxisIndex axis) {
  const OpScope scope("topk");
  axis = checked_axis("topk", x, axis);
  const auto [outer, length, inner] = around_axis(x.shape(), axis);
  require(k >= 0 && k <= length, "topk: k must be from 0 to ", length, " along axis ", int{axis},
          " of shape ", x.shape(), ", not ", k);
  require_addressable("topk", x, x.size());
  const Tensor wide = cast(x.detach(), DType::f64);
  Tensor indices = empty(with_extent(x.shape(), axis, k), DType::i32);
  const std::span<std::int32_t> found = indices.mutable_values<std::int32_t>();
  PoolVector<std::int32_t> order(length);
  for (Index fibre = 0; fibre < outer * inner && k > 0; ++fibre) {
    const Index slab = fibre / inner, column = fibre % inner;
    const double* const values = &wide.values<double>()[slab * length * inner + column];
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + k, [values, step = inner](Index i, Index j) {
      const double a = values[i * step], b = values[j * step];
      if (std::isnan(a) != std::isnan(b)) return std::isnan(a);
      return a > b || (!(a < b) && i < j);
    });
    for (Index i = 0; i < k; ++i) found[(slab * k + i) * inner + column] = order[i];
  }
  return {take_along_axis(x, indices, axis), indices};
}

}  // namespace polyad
