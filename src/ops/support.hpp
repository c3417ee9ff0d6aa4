// What ops share: argument checks, shape arithmetic, and kernel calls that record no graph.
#pragma once

#include <initializer_list>
#include <optional>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "core/watch.hpp"
#include "polyad/autograd.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {

/// Checks that the operands are defined, and all f32 or all f64. `optional` may be undefined.
void require_real(const char* op, std::initializer_list<Tensor> operands,
                  const Tensor& optional = {});
void require_defined(const char* op, const Tensor& x);
/// Checks that an optional operand has one value per channel.
void require_per_channel(const char* op, const char* name, const Tensor& values, Index channels);
void require_slope(const char* op, double negative_slope);
/// Checks that i32 indices lie in [0, bound).
void require_indices(const char* op, const Tensor& indices, Index bound);

/// Turns a negative axis into a position, and checks it.
int checked_axis(const char* op, const Tensor& x, int axis);
/// The shape as [the axes before, this axis, the axes after].
Axis around_axis(const Shape& shape, int axis);
/// The last axis as the channels, and all the others as the rows.
Channels as_channels(const Tensor& x);

/// Axes [first, last) of a shape.
Shape sub_shape(const Shape& shape, int first, int last);
Shape joined(Shape front, const Shape& back);
Shape with_extent(Shape shape, int axis, Index extent);
/// The distance in elements between neighbours along each axis.
Shape strides_of(const Shape& shape);

/// The shape to which both broadcast, if there is one. broadcast_shapes throws if not.
std::optional<Shape> common_shape(const Shape& a, const Shape& b);
Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b);
/// Walks arrays of shapes `first` and `second` as both are broadcast to `shape`.
Walk broadcast_walk(const Shape& shape, const Shape& first, const Shape& second);

/// These apply a function to each element, or to each broadcast pair. They record no gradient.
Tensor map(const Unary& function, const Tensor& x);
Tensor map(const char* op, Binary function, const Tensor& a, const Tensor& b);

/// The gradient where the mask is 1, and elsewhere 0. A product would turn infinity into NaN.
inline Tensor gate(const Tensor& gradient, const Tensor& mask) {
  return map("gate", Binary::gate, gradient, mask);
}

/// The gradient of broadcasting: sums over the axes along which `shape` was repeated.
Tensor sum_to(const Tensor& gradient, const Shape& shape);

/// The bias and the activation that a fused op applies to its result, and their gradients.
class FusedEpilogue {
 public:
  FusedEpilogue(const char* op, const Tensor& bias, Activation activation, const Tensor& result);
  const Epilogue& for_kernel() const { return epilogue_; }
  /// Takes the result's gradient back through the activation, and returns it. On the way it gives
  /// the bias, which must be the op's input 2, its gradient.
  Tensor backward(const Tensor& grad, InputGradients& inputs) const;

 private:
  Epilogue epilogue_;
  Saved result_;
};

}  // namespace polyad
