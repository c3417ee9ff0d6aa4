#include "ops/network/sync_batch_norm.hpp"

#include <utility>

#include "ops/support.hpp"
#include "ranks/collective.hpp"

namespace polyad {

SyncBatchNorm::SyncBatchNorm(Ranks ranks, const NamedTensors& state, Ignored ignored)
    : ranks_(std::move(ranks)), ignored_(ignored) {
  for (const auto& [name, values] : state) state_.push_back(values);
}

void SyncBatchNorm::attach() const {
  for (const Tensor& values : state_) storage_of(values)->sync_batch_norm = this;
}

void SyncBatchNorm::detach() const {
  for (const Tensor& values : state_) storage_of(values)->sync_batch_norm = nullptr;
}

// Variances cannot be added, so the ranks add up the sums of x and of x^2, and their counts.
ChannelMoments SyncBatchNorm::whole_batch_moments(const ChannelMoments& own) const {
  const Index channels = own.mean.size();
  const Tensor own_mean = cast(own.mean, DType::f64);
  const Tensor own_squares = cast(own.variance, DType::f64) + square(own_mean);
  Tensor sums = own.rows * concatenate({own_mean, own_squares, ones({1}, DType::f64)}, 0);
  sum_over(ranks_, sums.mutable_values<double>());
  const double rows = sums.values<double>().back();
  const Tensor mean = slice(sums, 0, 0, channels) / rows;
  const Tensor variance = relu(slice(sums, 0, channels, 2 * channels) / rows - square(mean));
  return {cast(mean, own.mean.dtype()), cast(variance, own.mean.dtype()), rows};
}

// With the whole batch's gradients of the scale and the shift, the result is
//
//   scale / deviation * (standardised x * scale gradient + shift gradient) / rows.
//
// That has the form of batch norm's forward pass, so the same kernel computes it.
Tensor SyncBatchNorm::gradient_through_moments(const Forward& forward, const Tensor& scale_gradient,
                                               const Tensor& shift_gradient) const {
  const Tensor& x = forward.x;
  const Channels layout = as_channels(x);
  Tensor sums = cast(concatenate({scale_gradient, shift_gradient}, 0), DType::f64);
  sum_over(ranks_, sums.mutable_values<double>());
  const Tensor means = cast(sums / forward.rows, x.dtype());
  const Tensor gain = forward.scale * forward.inverse_deviation;
  const Tensor scale = gain * slice(means, 0, 0, layout.channels);
  const Tensor shift = gain * slice(means, 0, layout.channels, 2 * layout.channels);
  Tensor result = empty_like(x);
  backend().normalize(
      {layout, raw(forward.mean), raw(forward.inverse_deviation), raw(scale), raw(shift), 1},
      raw(x), raw(result));

  // A sample that did not count towards the moments gets nothing through them.
  const Index counted = counted_samples(x), ignored = x.shape()[0] - counted;
  if (ignored == 0) return result;
  return concatenate(
      {slice(result, 0, 0, counted), zeros(with_extent(x.shape(), 0, ignored), x.dtype())}, 0);
}

}  // namespace polyad
