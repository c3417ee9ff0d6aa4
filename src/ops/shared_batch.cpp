#include "ops/shared_batch.hpp"

#include "ops/support.hpp"
#include "ranks/collective.hpp"

namespace polyad {

SharedBatch::SharedBatch(const Ranks& ranks, bool is_stand_in)
    : ranks_(ranks), is_stand_in_(is_stand_in) {
  if (ranks.size() > 1) active_ = this;
}

SharedBatch::~SharedBatch() { active_ = nullptr; }

void SharedBatch::set_repeated_samples(Index count) {
  if (active_ != nullptr) active_->repeated_ = count;
}

Index SharedBatch::counted_samples(const Tensor& x) const {
  return is_stand_in_ ? 0 : x.shape()[0] - (ranks_.rank() > 0 ? repeated_ : 0);
}

ChannelMoments SharedBatch::pooled(const ChannelMoments& own) const {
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

// scale / deviation * (shift gradient + standardised x * scale gradient) / rows, with the whole
// batch's gradients. That is itself a normalisation of x, with another scale and shift.
Tensor SharedBatch::through_moments(const Pass& pass, const Tensor& scale_gradient,
                                    const Tensor& shift_gradient) const {
  const Tensor& x = pass.x;
  const Channels layout = as_channels(x);
  Tensor sums = cast(concatenate({scale_gradient, shift_gradient}, 0), DType::f64);
  sum_over(ranks_, sums.mutable_values<double>());
  const Tensor means = cast(sums / pass.rows, x.dtype());
  const Tensor gain = pass.scale * pass.inverse_deviation;
  const Tensor tilt = gain * slice(means, 0, 0, layout.channels);
  const Tensor level = gain * slice(means, 0, layout.channels, 2 * layout.channels);
  Tensor lost = empty_like(x);
  backend().normalize(
      {layout, raw(pass.mean), raw(pass.inverse_deviation), raw(tilt), raw(level), 1}, raw(x),
      raw(lost));
  const Index uncounted = x.shape()[0] - pass.counted_samples;
  if (uncounted == 0) return lost;
  return concatenate({slice(lost, 0, 0, pass.counted_samples),
                      zeros(with_extent(x.shape(), 0, uncounted), x.dtype())},
                     0);
}

}  // namespace polyad
