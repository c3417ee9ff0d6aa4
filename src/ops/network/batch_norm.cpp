// Batch normalisation (Ioffe and Szegedy 2015), fused with its activation.
#include "ops/network/sync_batch_norm.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

// Takes x as [rows, channels], and returns the moments of its first `rows`.
ChannelMoments moments_of(const Tensor& x, Index rows) {
  Channels layout = as_channels(x);
  layout.rows = rows;
  if (rows == 0) return {zeros({layout.channels}, x.dtype()), zeros({layout.channels}, x.dtype())};
  ChannelMoments moments{empty({layout.channels}, x.dtype()), empty({layout.channels}, x.dtype()),
                         static_cast<double>(rows)};
  backend().channel_moments(layout, raw(x), raw(moments.mean), raw(moments.variance));
  count_flops(4, rows, layout.channels);
  return moments;
}

void update_running(ChannelMoments& running, const ChannelMoments& batch, double momentum) {
  const NoGrad no_grad;
  running.mean.assign((1 - momentum) * running.mean + momentum * batch.mean);
  // The running variance is the unbiased estimate.
  running.variance.assign((1 - momentum) * running.variance +
                          momentum * batch.rows / (batch.rows - 1) * batch.variance);
}

// The gradients as the kernel computes them, but from ops, so that they have gradients too. With x
// standardised to z, and g the gradient before the rectifier, moments from the batch give
//
//   dx = scale / deviation * (g - mean(g) - z mean(g z))
void add_recorded_gradients(const Tensor& grad, const Tensor& centred, const Tensor& variance,
                            const Tensor& scale, const Tensor& shift, bool from_batch,
                            const BatchNormOptions& options, InputGradients& inputs) {
  const Tensor deviation = sqrt(variance + options.epsilon);
  const Tensor z = centred / deviation;
  const Tensor g = through_rectifier(grad, z * scale + shift, options.activation.negative_slope);
  const Tensor scale_gradient = sum_to(g * z, scale.shape());
  const Tensor shift_gradient = sum_to(g, scale.shape());
  const auto rows = static_cast<double>(as_channels(z).rows);
  inputs.add(
      0, (from_batch ? g - (shift_gradient + z * scale_gradient) / rows : g) * (scale / deviation));
  inputs.add(1, scale_gradient);
  inputs.add(2, shift_gradient);
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, Tensor running_mean,
                  Tensor running_variance, bool training, const BatchNormOptions& options) {
  constexpr const char* op = "batch_norm";
  const OpScope scope(op);
  require_real(op, {x, scale, shift, running_mean, running_variance});
  require(x.rank() >= 2, op, ": the input has shape ", x.shape(), ", not [batch, ..., channels]");
  const Channels layout = as_channels(x);
  require_per_channel(op, "scale", scale, layout.channels);
  require_per_channel(op, "shift", shift, layout.channels);
  require_per_channel(op, "running mean", running_mean, layout.channels);
  require_per_channel(op, "running variance", running_variance, layout.channels);
  require(options.momentum >= 0 && options.momentum <= 1, op,
          ": the momentum must be from 0 to 1, not ", options.momentum);
  require(options.epsilon >= 0, op, ": epsilon must be at least 0, not ", options.epsilon);
  const double slope = options.activation.negative_slope;
  require_slope(op, slope);

  // When several ranks each hold a slice of the batch, `sync` combines their moments.
  const SyncBatchNorm* const sync =
      training ? SyncBatchNorm::attached_to(scale, running_mean) : nullptr;
  ChannelMoments used;
  if (sync != nullptr) {
    const Index rows_per_sample = layout.rows / x.shape()[0];
    used = sync->whole_batch_moments(moments_of(x, rows_per_sample * sync->counted_samples(x)));
  } else if (training && layout.rows > 1) {
    used = moments_of(x, layout.rows);
  }
  // One value per channel has no variance, so such a batch uses the running statistics.
  const bool from_batch = used.rows > 1;
  ChannelMoments running{std::move(running_mean), std::move(running_variance)};
  if (from_batch) {
    update_running(running, used, options.momentum);
  } else {
    used = {running.mean.clone(), running.variance.clone()};
  }
  const Tensor inverse_deviation = 1 / sqrt(used.variance + options.epsilon);

  const Tensor y = empty_like(x);
  backend().normalize(
      {layout, raw(used.mean), raw(inverse_deviation), raw(scale), raw(shift), slope}, raw(x),
      raw(y));
  count_flops(5, x.size());
  return record_differentiable(
      op, y, {x, scale, shift},
      [=, mean = used.mean, variance = used.variance, rows = used.rows, x = Saved(x),
       scale = Saved(scale), shift = Saved(shift)](const Tensor& grad, InputGradients& inputs) {
        if (is_recording()) {
          require(sync == nullptr, "with several ranks it has no second derivative. ",
                  "Call grad() within a NoGrad");
          const auto average = [&](const Tensor& values) {
            return sum_to(values, mean.shape()) / rows;
          };
          const Tensor centred = *x - (from_batch ? average(*x) : mean);
          return add_recorded_gradients(grad, centred,
                                        from_batch ? average(square(centred)) : variance, *scale,
                                        *shift, from_batch, options, inputs);
        }
        Tensor x_gradient = overwritable(grad);
        Tensor scale_gradient = empty_like(mean);
        Tensor shift_gradient = empty_like(mean);
        backend().normalize_gradient(
            {layout, raw(mean), raw(inverse_deviation), raw(*scale), raw(*shift), slope},
            from_batch && sync == nullptr, raw(*x), raw(grad),
            {raw(x_gradient), raw(scale_gradient), raw(shift_gradient)});
        count_flops(from_batch ? 14 : 10, grad.size());
        if (from_batch && sync != nullptr) {
          x_gradient = x_gradient -
                       sync->gradient_through_moments({*x, *scale, mean, inverse_deviation, rows},
                                                      scale_gradient, shift_gradient);
        }
        inputs.add(0, std::move(x_gradient));
        inputs.add(1, std::move(scale_gradient));
        inputs.add(2, std::move(shift_gradient));
      });
}

}  // namespace polyad
