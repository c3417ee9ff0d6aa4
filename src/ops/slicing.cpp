// Ops that take ranges of a tensor, or put ranges together.
#include <algorithm>
#include <cstddef>

#include "backend/device.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

// Positions start, start + step and so on along an axis.
struct Range {
  int axis;
  Index start;
  Index count;
  Index step = 1;
};

enum class Copy { out_of_whole, into_whole, onto_whole };

// `part` has the shape of `whole`, but for the range's count along its axis. A copy onto the
// whole adds to it.
void copy_range(Copy direction, const Tensor& whole, const Range& range, const Tensor& part) {
  if (part.size() == 0) return;
  const bool is_out = direction == Copy::out_of_whole;
  Walk walk;
  const auto add_loop = [&](Index extent, Index whole_step, Index part_step) {
    walk.add_loop(extent, is_out ? whole_step : part_step, is_out ? part_step : whole_step);
  };
  const auto [outer, length, inner] = around_axis(whole.shape(), range.axis);
  add_loop(outer, length * inner, range.count * inner);
  add_loop(range.count, range.step * inner, inner);
  add_loop(inner, 1, 1);
  void* const first = static_cast<std::byte*>(is_out ? raw(whole) : raw_for_update(whole)) +
                      range.start * inner * byte_size(whole.dtype());
  if (direction == Copy::onto_whole)
    return backend().add_into(whole.dtype(), walk, raw(part), first);
  backend().copy(whole.dtype(), walk, is_out ? first : raw(part), is_out ? raw(part) : first);
}

Tensor take_range(const Tensor& x, const Range& range);

// The adjoint of take_range: `part` in its place in a tensor of this shape, and `value` elsewhere.
Tensor place_range(const Tensor& part, const Range& range, const Shape& shape, double value) {
  const Tensor whole = full(shape, value, part.dtype());
  copy_range(Copy::into_whole, whole, range, part);
  return record_differentiable("pad", whole, {part},
                               [range](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, take_range(grad, range));
                               });
}

Tensor take_range(const Tensor& x, const Range& range) {
  const OnHost on_host(is_host_labels(x));
  const Tensor part = empty(with_extent(x.shape(), range.axis, range.count), x.dtype());
  copy_range(Copy::out_of_whole, x, range, part);
  return record_differentiable(
      "slice", part, {x}, [range, shape = x.shape()](const Tensor& grad, InputGradients& inputs) {
        // A whole gradient for each slice would make a loop over slices quadratic.
        Tensor total = inputs.take(0);
        if (!total.defined()) return inputs.add(0, place_range(grad, range, shape, 0));
        copy_range(Copy::onto_whole, total, range, grad);
        count_flops(grad.size());
        inputs.add(0, std::move(total));
      });
}

// Where a padded axis takes the value for `position` from, which may lie beyond either end.
Index source_of(Index position, Index length, PadMode mode) {
  if (mode == PadMode::replicate || length == 1) return std::clamp<Index>(position, 0, length - 1);
  const Index period = mode == PadMode::circular ? length : 2 * (length - 1);
  const Index phase = (position % period + period) % period;
  return phase < length ? phase : period - phase;
}

}  // namespace

Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const OpScope scope("slice");
  axis = checked_axis("slice", x, axis);
  require(step != 0, "slice: the step is 0");
  const Index length = x.shape()[axis];
  const bool ascends = step > 0;
  const Index first = start < 0 ? start + length : start;
  const Index last = stop == to_end ? (ascends ? length : -1) : stop < 0 ? stop + length : stop;
  const bool is_range = ascends ? 0 <= first && first <= last && last <= length
                                : (last >= 0 || stop == to_end) && last <= first && first < length;
  if (!is_range) {
    reject("slice: from ", start, " to ", stop == to_end ? "the end" : std::to_string(stop),
           " in steps of ", step, " is not a range along axis ", axis, " of shape ", x.shape());
  }
  const Index count = first == last ? 0 : (last - first - (ascends ? 1 : -1)) / step + 1;
  return take_range(x, {axis, first, count, count > 1 ? step : 1});
}

Tensor flip(const Tensor& x, const Axes& axes) {
  const OpScope scope("flip");
  checked_axes("flip", x, axes);
  Tensor result = x;
  for (const Index axis : axes) result = slice(result, static_cast<int>(axis), -1, to_end, -1);
  return result;
}

Tensor chunk(const Tensor& x, std::int64_t index, std::int64_t count, int axis) {
  const OpScope scope("chunk");
  axis = checked_axis("split", x, axis);
  const Index extent = x.shape()[axis];
  require(count > 0 && extent % count == 0, "split: axis ", axis, " of shape ", x.shape(),
          " does not divide into ", count, " equal chunks");
  require(index >= 0 && index < count, "chunk: there is no part ", index, " among ", count);
  return take_range(x, {axis, index * (extent / count), extent / count});
}

Tensor at_position(const Tensor& x, int axis, Index position) {
  return reshape(take_range(x, {axis, position, 1}), without_axis(x.shape(), axis));
}

std::vector<Tensor> unbind(const Tensor& x, AxisIndex axis) {
  const OpScope scope("unbind");
  axis = checked_axis("unbind", x, axis);
  std::vector<Tensor> parts;
  for (Index i = 0; i < x.shape()[axis]; ++i) parts.push_back(at_position(x, axis, i));
  return parts;
}

Tensor pad(const Tensor& x, const Axes& axes, std::int64_t before, std::int64_t after,
           const PadOptions& options) {
  const OpScope scope("pad");
  const auto chosen = checked_axes("pad", x, axes);
  require(std::min(before, after) >= 0 && std::max(before, after) <= INT32_MAX,
          "pad: the margins must be from 0 to ", INT32_MAX, ", not ", before, " and ", after,
          ". To crop, use slice()");
  require_storable("pad", x, options.value);
  Tensor result = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (!chosen[axis]) continue;
    const Index length = x.shape()[axis], padded = before + length + after;
    if (options.mode == PadMode::constant) {
      result = place_range(result, {axis, before, length},
                           with_extent(result.shape(), axis, padded), options.value);
      continue;
    }
    require(length > 0 && length <= INT32_MAX, "pad: axis ", axis, " of shape ", x.shape(),
            " can only be padded with a constant");
    const auto source = [&](Index i) { return source_of(i - before, length, options.mode); };
    result = gather(result, index_table(padded, source), axis);
  }
  return result;
}

Tensor concatenate(std::span<const Tensor> parts, int axis) {
  const OpScope scope("concatenate");
  require(!parts.empty(), "concatenate: there is nothing to join");
  const Tensor& first = parts.front();
  axis = checked_axis("concatenate", first, axis);
  PoolVector<Range> ranges;
  Index length = 0;
  for (const Tensor& part : parts) {
    require_one_dtype("concatenate", first, part);
    require(part.rank() == first.rank() &&
                with_extent(part.shape(), axis, 0) == with_extent(first.shape(), axis, 0),
            "concatenate: shapes ", first.shape(), " and ", part.shape(),
            " may differ only along axis ", axis);
    ranges.push_back({axis, length, part.shape()[axis]});
    length += part.shape()[axis];
  }
  const Tensor result = empty(with_extent(first.shape(), axis, length), first.dtype());
  for (std::size_t i = 0; i < parts.size(); ++i)
    copy_range(Copy::into_whole, result, ranges[i], parts[i]);
  return record_differentiable(
      "concatenate", result, parts,
      [ranges = std::move(ranges)](const Tensor& grad, InputGradients& inputs) {
        for (std::size_t i = 0; i < ranges.size(); ++i) {
          if (inputs.wanted(i)) inputs.add(i, take_range(grad, ranges[i]));
        }
      });
}

Tensor concatenate(std::initializer_list<Tensor> parts, int axis) {
  return concatenate(std::span(parts.begin(), parts.size()), axis);
}

Tensor stack(std::span<const Tensor> parts, AxisIndex axis) {
  const OpScope scope("stack");
  require(!parts.empty(), "stack: there is nothing to join");
  for (const Tensor& part : parts) {
    require_one_dtype("stack", parts.front(), part);
    require(part.shape() == parts.front().shape(), "stack: shapes ", parts.front().shape(), " and ",
            part.shape(), " differ");
  }
  const Shape& shape = parts.front().shape();
  const int place = axis < 0 ? axis + shape.rank() + 1 : int{axis};
  require(place >= 0 && place <= shape.rank(), "stack: shape ", shape, " has no room for axis ",
          int{axis});
  const Shape single =
      joined(joined(sub_shape(shape, 0, place), {1}), sub_shape(shape, place, shape.rank()));
  PoolVector<Tensor> layers;
  for (const Tensor& part : parts) layers.push_back(reshape(part, single));
  return concatenate(layers, place);
}

Tensor stack(std::initializer_list<Tensor> parts, AxisIndex axis) {
  return stack(std::span(parts.begin(), parts.size()), axis);
}

}  // namespace polyad
