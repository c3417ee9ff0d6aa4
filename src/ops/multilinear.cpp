// Tensor algebra in the sense of Kolda and Bader (2009). These are compositions of other ops, and
// inherit their gradients.
#include <array>

#include "ops/support.hpp"

namespace polyad {
namespace {

// The mode, and then the other axes in reverse, so that the earliest of them varies fastest.
std::array<int, Shape::max_rank> unfolding_order(int axis_count, int mode) {
  std::array<int, Shape::max_rank> order{mode};
  int position = 1;
  for (int axis = axis_count - 1; axis >= 0; --axis) {
    if (axis != mode) order.at(position++) = axis;
  }
  return order;
}

Shape unfolded_shape(const Shape& shape, int mode) {
  const Axis around = around_axis(shape, mode);
  return {around.length, around.outer * around.inner};
}

void require_matrices(const char* op, const Tensor& a, const Tensor& b) {
  require_real(op, {a, b});
  require(a.rank() == 2 && b.rank() == 2, op, ": needs two matrices, not shapes ", a.shape(),
          " and ", b.shape());
}

}  // namespace

Tensor mode_product(const Tensor& x, const Tensor& factor, int mode) {
  const OpScope scope("mode_product");
  require_real("mode_product", {x, factor});
  mode = checked_axis("mode_product", x, mode);
  require((factor.rank() == 1 || factor.rank() == 2) && factor.shape()[-1] == x.shape()[mode],
          "mode_product: factor ", factor.shape(), " does not fit mode ", mode, " of shape ",
          x.shape());
  const Axis around = around_axis(x.shape(), mode);
  const Shape new_extent = sub_shape(factor.shape(), 0, factor.rank() - 1);
  const Tensor fibres = transpose(reshape(x, {around.outer, around.length, around.inner}));
  const Tensor mapped =
      matmul(fibres, transpose(reshape(factor, {new_extent.size(), around.length})));
  const Shape leading = joined(sub_shape(x.shape(), 0, mode), new_extent);
  return reshape(transpose(mapped), joined(leading, sub_shape(x.shape(), mode + 1, x.rank())));
}

Tensor unfold(const Tensor& x, int mode) {
  const OpScope scope("unfold");
  mode = checked_axis("unfold", x, mode);
  const auto order = unfolding_order(x.rank(), mode);
  return reshape(permute(x, std::span(order).first(x.rank())), unfolded_shape(x.shape(), mode));
}

Tensor fold(const Tensor& matrix, int mode, const Shape& shape) {
  const OpScope scope("fold");
  require_defined("fold", matrix);
  require(mode >= -shape.rank() && mode < shape.rank(), "fold: shape ", shape, " has no axis ",
          mode);
  if (mode < 0) mode += shape.rank();
  require(matrix.shape() == unfolded_shape(shape, mode), "fold: shape ", matrix.shape(),
          " is not the mode-", mode, " unfolding of ", shape);
  const auto order = unfolding_order(shape.rank(), mode);
  std::array<int, Shape::max_rank> inverse{};
  Shape permuted;
  for (int position = 0; position < shape.rank(); ++position) {
    permuted.push_back(shape[order.at(position)]);
    inverse.at(order.at(position)) = position;
  }
  return permute(reshape(matrix, permuted), std::span(inverse).first(shape.rank()));
}

Tensor kronecker(const Tensor& a, const Tensor& b) {
  const OpScope scope("kronecker");
  require_matrices("kronecker", a, b);
  const Shape& left = a.shape();
  const Shape& right = b.shape();
  const Tensor blocks =
      reshape(a, {left[0], 1, left[1], 1}) * reshape(b, {1, right[0], 1, right[1]});
  return reshape(blocks, {left[0] * right[0], left[1] * right[1]});
}

Tensor khatri_rao(const Tensor& a, const Tensor& b) {
  const OpScope scope("khatri_rao");
  require_matrices("khatri_rao", a, b);
  const Index columns = a.shape()[1];
  require(b.shape()[1] == columns, "khatri_rao: shapes ", a.shape(), " and ", b.shape(),
          " differ in their number of columns");
  return reshape(reshape(a, {a.shape()[0], 1, columns}) * b,
                 {a.shape()[0] * b.shape()[0], columns});
}

}  // namespace polyad
