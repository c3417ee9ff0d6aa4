// Reading pictures between their pixels. A position is in pixels, with 0 at the first one's centre.
#include <algorithm>

#include "ops/network/window.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

Tensor interpolate_axis(const Tensor& x, int axis, Index size, const UpsampleOptions& options) {
  const Index length = x.shape()[axis];
  const auto pick = [&](const auto& source) { return gather(x, index_table(size, source), axis); };
  if (options.interpolation == Interpolation::nearest)
    return pick([&](Index i) { return i * length / size; });

  const auto position = [&, from = static_cast<double>(length),
                         to = static_cast<double>(size)](Index i) {
    const auto at = static_cast<double>(i);
    if (options.align_corners) return size > 1 ? at * (from - 1) / (to - 1) : 0;
    return std::clamp((at + 0.5) * from / to - 0.5, 0.0, from - 1);
  };
  const auto before = [&](Index i) { return static_cast<Index>(position(i)); };
  Tensor fractions = empty(axis == 1 ? Shape{size, 1, 1} : Shape{size, 1}, DType::f64);
  Index i = 0;
  for (double& fraction : fractions.mutable_values<double>()) {
    fraction = position(i) - static_cast<double>(before(i));
    ++i;
  }
  const Tensor share = cast(fractions, x.dtype());
  return (1 - share) * pick(before) +
         share * pick([&](Index j) { return std::min(before(j) + 1, length - 1); });
}

// Mirrors positions into [low, low + span].
Tensor reflected(const Tensor& position, double low, double span) {
  if (span == 0) return 0 * position;
  return low + span - abs(remainder(position - low, 2 * span) - span);
}

// From a grid's coordinate, which is -1 and 1 at the edges.
Tensor pixel_position(const Tensor& coordinate, Index extent, const GridOptions& options) {
  const auto length = static_cast<double>(extent);
  const double low = options.align_corners ? 0 : -0.5,
               span = options.align_corners ? length - 1 : length;
  const Tensor position = low + (coordinate + 1) * (span / 2);
  // Far outside, everything is zero. The bound keeps an infinite position from making a NaN.
  if (options.padding == PadMode::constant) return clamp(position, -2, length + 1);
  return clamp(options.padding == PadMode::reflect ? reflected(position, low, span) : position, 0,
               length - 1);
}

// The pixels at whole positions [batch, height, width, 1], and zeros outside the pictures.
Tensor pixels_at(const Tensor& x, const Tensor& row, const Tensor& column) {
  const Index batch = x.shape()[0], channels = x.shape()[3];
  const auto height = static_cast<double>(x.shape()[1]), width = static_cast<double>(x.shape()[2]);
  const Tensor inside = (row >= 0) * (row < height) * (column >= 0) * (column < width);
  const Tensor sample = reshape(arange(batch, DType::f64), {batch, 1, 1, 1});
  const Tensor number =
      (sample * height + cast(row, DType::f64)) * width + cast(column, DType::f64);
  const Tensor indices =
      reshape(cast(where(inside, number, 0), DType::i32), without_axis(row.shape(), 3));
  return gate(gather(reshape(x, {x.size() / channels, channels}), indices), inside);
}

}  // namespace

Tensor interpolate(const Tensor& x, Size2d size, const UpsampleOptions& options) {
  constexpr const char* op = "interpolate";
  const OpScope scope(op);
  require_pictures(op, x);
  require_at_least(op, "size", size, 1);
  if (options.interpolation == Interpolation::bilinear) require_real(op, {x});
  require(!options.align_corners || options.interpolation == Interpolation::bilinear, op,
          ": only bilinear interpolation can align the corners");
  return interpolate_axis(interpolate_axis(x, 2, size.width, options), 1, size.height, options);
}

Tensor upsample(const Tensor& x, Size2d factor, const UpsampleOptions& options) {
  const OpScope scope("upsample");
  require_pictures("upsample", x);
  require_at_least("upsample", "factor", factor, 1);
  return interpolate(x, {x.shape()[1] * factor.height, x.shape()[2] * factor.width}, options);
}

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridOptions& options) {
  constexpr const char* op = "grid_sample";
  const OpScope scope(op);
  require_real(op, {x, grid});
  require_pictures(op, x);
  require(grid.rank() == 4 && grid.shape()[0] == x.shape()[0] && grid.shape()[3] == 2, op,
          ": the grid has shape ", grid.shape(), ", not [", x.shape()[0], ", height, width, 2]");
  require_addressable(op, x, as_channels(x).rows);
  require(options.padding != PadMode::circular, op, ": there is no circular padding");
  const Tensor column = pixel_position(chunk(grid, 0, 2), x.shape()[2], options);
  const Tensor row = pixel_position(chunk(grid, 1, 2), x.shape()[1], options);
  if (options.interpolation == Interpolation::nearest)
    return pixels_at(x, round(row), round(column));

  const Tensor top = floor(row), left = floor(column);
  const Tensor down = row - top, across = column - left;
  // Unless the padding is zeros, the last pixel is its own neighbour, which makes the slope there
  // 0.
  const auto next = [&](const Tensor& at, int axis) {
    return options.padding == PadMode::constant
               ? at + 1
               : minimum(at + 1, static_cast<double>(x.shape()[axis] - 1));
  };
  const auto within_row = [&](const Tensor& at) {
    return (1 - across) * pixels_at(x, at, left) + across * pixels_at(x, at, next(left, 2));
  };
  return (1 - down) * within_row(top) + down * within_row(next(top, 1));
}

}  // namespace polyad
