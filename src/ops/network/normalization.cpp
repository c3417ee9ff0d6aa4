// Layer, RMS and group normalisation. Unlike batch norm, they treat each sample alone.
#include "ops/network/fused.hpp"

namespace polyad {
namespace {

void require_norm(const char* op, const Tensor& x, const Tensor& scale, const Tensor& shift,
                  double epsilon) {
  require_real(op, {x}, scale);
  require_real(op, {x}, shift);
  require(epsilon >= 0, op, ": epsilon must be at least 0, not ", epsilon);
}

// x, and the scale and the shift, which may be undefined.
using Operands = std::array<Tensor, 3>;

Tensor composed(const SampleNorm& norm, const Operands& operands) {
  const auto& [x, scale, shift] = operands;
  const Tensor grouped =
      reshape(x, {norm.samples, norm.pixels, norm.groups, norm.channels / norm.groups});
  const auto group_mean = [&](const Tensor& values) {
    return mean(values, norm.pixels == 1 ? Axes{3} : Axes{1, 3}, true);
  };
  const Tensor centred = norm.centres ? grouped - group_mean(grouped) : grouped;
  Tensor y = reshape(centred * (1 / sqrt(group_mean(square(centred)) + norm.epsilon)), x.shape());
  if (scale.defined()) y = y * scale;
  return shift.defined() ? y + shift : y;
}

Tensor normalized(const char* op, const SampleNorm& norm, const Tensor& x, const Tensor& scale,
                  const Tensor& shift) {
  Operands operands{x, scale, shift};
  const NormKernels* const kernels = norm_kernels(x.dtype());
  if (kernels == nullptr || x.size() == 0) return composed(norm, operands);

  if (!scale.defined()) operands[1] = ones(shift.defined() ? shift.shape() : Shape{norm.channels});
  if (!shift.defined()) operands[2] = zeros(operands[1].shape());
  const Tensor y = empty_like(x), moments = empty({norm.samples, norm.groups, 2});
  kernels->forward(norm, floats(x), floats(operands[1]), floats(operands[2]), floats(moments),
                   floats(y));
  count_flops(8, x.size());
  const auto backward = [=](const Operands& in, const Tensor& grad, InputGradients& inputs) {
    Operands d{overwritable(grad), empty_like(in[1]), empty_like(in[2])};
    kernels->backward(norm, floats(in[0]), floats(in[1]), floats(moments), floats(grad),
                      {raw(d[0]), raw(d[1]), raw(d[2])});
    count_flops(14, grad.size());
    for (std::size_t i = 0; i < d.size(); ++i) inputs.add(i, std::move(d.at(i)));
  };
  return record_fused(
      op, y, operands, [norm](const Operands& in) { return composed(norm, in); }, backward);
}

// Normalises over the last axes: those of the scale or the shift, or else one.
Tensor normalized_rows(const char* op, bool centres, const Tensor& x, const Tensor& scale,
                       const Tensor& shift, double epsilon) {
  const OpScope scope(op);
  require_norm(op, x, scale, shift, epsilon);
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
  return normalized(op,
                    {sub_shape(x.shape(), 0, first).size(), 1, last.size(), 1, centres, epsilon}, x,
                    scale, shift);
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, double epsilon) {
  return normalized_rows("layer_norm", true, x, scale, shift, epsilon);
}

Tensor rms_norm(const Tensor& x, const Tensor& scale, double epsilon) {
  return normalized_rows("rms_norm", false, x, scale, {}, epsilon);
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
  const Index pixels = sub_shape(x.shape(), 1, x.rank() - 1).size();
  return normalized(op, {batch, pixels, channels, groups, true, epsilon}, x, scale, shift);
}

}  // namespace polyad
