// What ops share: argument checks, shape arithmetic, and kernel calls that record no graph.
#pragma once

#include <bitset>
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
/// Checks that both are defined, and of one dtype, which may be i32.
void require_one_dtype(const char* op, const Tensor& a, const Tensor& b);
/// Checks that an optional operand has one value per channel.
void require_per_channel(const char* op, const char* name, const Tensor& values, Index channels);
void require_slope(const char* op, double negative_slope);
/// Checks that i32 indices can tell `count` parts of x apart.
void require_addressable(const char* op, const Tensor& x, Index count);
/// Checks that i32 indices lie in [0, bound).
void require_indices(const char* op, const Tensor& indices, Index bound);

/// Turns a negative axis into a position, and checks it.
int checked_axis(const char* op, const Tensor& x, int axis);
/// The same for several, which must differ. Bit i of the result stands for axis i.
std::bitset<Shape::max_rank> checked_axes(const char* op, const Tensor& x, const Axes& axes);
/// The shape as [the axes before, this axis, the axes after].
Axis around_axis(const Shape& shape, int axis);
/// The last axis as the channels, and all the others as the rows.
Channels as_channels(const Tensor& x);

/// Axes [first, last) of a shape.
Shape sub_shape(const Shape& shape, int first, int last);
Shape joined(Shape front, const Shape& back);
Shape with_extent(Shape shape, int axis, Index extent);
Shape without_axis(const Shape& shape, int axis);
/// The distance in elements between neighbours along each axis.
Shape strides_of(const Shape& shape);

/// The shape to which both broadcast, if there is one. broadcast_shapes throws if not.
std::optional<Shape> common_shape(const Shape& a, const Shape& b);
Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b);
/// Walks arrays of shapes `first` and `second` as both are broadcast to `shape`.
Walk broadcast_walk(const Shape& shape, const Shape& first, const Shape& second);

inline bool is_integer(const Tensor& x) { return x.defined() && x.dtype() == DType::i32; }
/// The kernels compute in f32 and f64 alone, and f64 holds every i32 exactly. So an i32 operand is
/// widened, and the result is narrowed again, which throws unless it fits.
Tensor widened(const Tensor& x);
Tensor narrowed(const char* op, const Tensor& wide);
/// Checks that the number is whole if the tensor is i32.
void require_storable(const char* op, const Tensor& x, double value);
/// A number as a scalar of the dtype of `like`.
Tensor scalar_like(const char* op, const Tensor& like, double value);

/// A batch of labels is picked on the host, where checking it does not wait for a device.
inline bool is_host_labels(const Tensor& x) { return is_integer(x) && storage_of(x)->is_on_host(); }

/// raw(), for the kernels that take f32 alone.
inline float* floats(const Tensor& x) { return static_cast<float*>(raw(x)); }

/// i32 [count], made on the host.
template <class IndexAt>
Tensor index_table(Index count, const IndexAt& index_at) {
  Tensor table = empty({count}, DType::i32);
  Index i = 0;
  for (std::int32_t& index : table.mutable_values<std::int32_t>())
    index = static_cast<std::int32_t>(index_at(i++));
  return table;
}

/// These apply a function to each element, or to each broadcast pair. They record no gradient.
Tensor map(const Unary& function, const Tensor& x);
Tensor map(const char* op, Binary function, const Tensor& a, const Tensor& b);

/// One position along an axis, without that axis. It trusts its arguments.
Tensor at_position(const Tensor& x, int axis, Index position);

/// An operand is kept only if the gradient that would read it is needed.
inline Saved saved_if(bool needed, const Tensor& x) { return needed ? Saved(x) : Saved(); }

// The rest are what gradients are made of. They are ops themselves, for second derivatives.

/// x where the mask is not 0, and elsewhere 0. A product would turn infinity into NaN.
Tensor gate(const Tensor& x, const Tensor& mask);

/// The gradient where y is positive, and elsewhere that times the slope. It may overwrite the
/// gradient. If bias_gradient is defined, it receives the sum over all but the last axis.
Tensor through_rectifier(const Tensor& gradient, const Tensor& y, double slope,
                         const Tensor& bias_gradient = {});

/// The adjoint of gather: adds each picked value to the place in `total` that it came from.
Tensor scatter_add(const Tensor& picked, const Tensor& indices, int axis, const Tensor& total);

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
