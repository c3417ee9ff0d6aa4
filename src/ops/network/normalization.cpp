// Layer, RMS and group normalisation. Unlike batch norm, they treat each sample alone.
#include "ops/support.hpp"

namespace polyad {
namespace {

void require_norm(const char* op, const Tensor& x, const Tensor& scale, const Tensor& shift,
                  double epsilon) {
  require_real(op, {x}, scale);
  require_real(op, {x}, shift);
  require(epsilon >= 0, op, ": epsilon must be at least 0, not ", epsilon);
}

// x as [rows, the elements that are normalised together].
Tensor as_rows(const char* op, const Tensor& x, const Tensor& scale, const Tensor& shift) {
  const Tensor& given = scale.defined() ? scale : shift;
  const int first = x.rank() - (given.defined() ? given.rank() : 1);
  require(first >= 0 && first < x.rank(), op, ": the input ", x.shape(),
          " has no such last axes as the scale");
  const Shape last = sub_shape(x.shape(), first, x.rank());
  for (const Tensor& values : {scale, shift}) {
    if (!values.defined()) continue;
    require(values.shape() == last, op, ": a scale or shift of shape ", values.shape(),
            " does not fit the last axes of the input ", x.shape());
  }
  return reshape(x, {sub_shape(x.shape(), 0, first).size(), last.size()});
}

Tensor over_root_mean_square(const Tensor& rows, double epsilon) {
  return rows * (1 / sqrt(mean(square(rows), 1, true) + epsilon));
}

Tensor scaled_and_shifted(Tensor x, const Tensor& scale, const Tensor& shift) {
  if (scale.defined()) x = x * scale;
  return shift.defined() ? x + shift : x;
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, double epsilon) {
  const OpScope scope("layer_norm");
  require_norm("layer_norm", x, scale, shift, epsilon);
  const Tensor rows = as_rows("layer_norm", x, scale, shift);
  const Tensor standard = over_root_mean_square(rows - mean(rows, 1, true), epsilon);
  return scaled_and_shifted(reshape(standard, x.shape()), scale, shift);
}

Tensor rms_norm(const Tensor& x, const Tensor& scale, double epsilon) {
  const OpScope scope("rms_norm");
  require_norm("rms_norm", x, scale, {}, epsilon);
  const Tensor standard = over_root_mean_square(as_rows("rms_norm", x, scale, {}), epsilon);
  return scaled_and_shifted(reshape(standard, x.shape()), scale, {});
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& scale, const Tensor& shift,
                  double epsilon) {
  constexpr const char* op = "group_norm";
  const OpScope scope(op);
  require_norm(op, x, scale, shift, epsilon);
  require(x.rank() >= 2 && groups > 0 && x.shape()[-1] % groups == 0, op, ": the input ", x.shape(),
          " is not [batch, ..., channels] with channels that divide into ", groups, " groups");
  const Index batch = x.shape()[0], channels = x.shape()[-1];
  require_per_channel(op, "scale", scale, channels);
  require_per_channel(op, "shift", shift, channels);
  // Each channel gets a copy of its group's mean, since broadcasting along a short axis is slow.
  const auto group_mean = [&](const Tensor& pixels) {
    const Shape grouped{batch, groups, channels / groups};
    const Tensor means = mean(reshape(mean(pixels, 1), grouped), 2, true);
    return reshape(broadcast_to(means, grouped), {batch, 1, channels});
  };
  const Tensor pixels = reshape(x, {batch, sub_shape(x.shape(), 1, x.rank() - 1).size(), channels});
  const Tensor centred = pixels - group_mean(pixels);
  const Tensor gain =
      scaled_and_shifted(1 / sqrt(group_mean(square(centred)) + epsilon), scale, {});
  return reshape(scaled_and_shifted(centred, gain, shift), x.shape());
}

}  // namespace polyad
