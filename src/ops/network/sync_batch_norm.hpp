// Synchronised batch norm: normalising a batch of which each rank holds a slice.
#pragma once

#include <vector>

#include "autograd/state.hpp"
#include "backend/descriptors.hpp"
#include "polyad/ranks.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

struct ChannelMoments {
  Tensor mean;      ///< [channels]
  Tensor variance;  ///< [channels]
  double rows = 0;  ///< How many values of each channel they were taken over.
};

/// Makes a network's batch norms train with the moments of all ranks' samples.
///
/// It attaches itself to the network's parameters and buffers, and batch_norm() finds it on the
/// scale or the running mean that it is given. That reaches the BatchNorm layer, and also a user's
/// layer that calls the op itself. The op is then collective, forwards and backwards.
///
/// The methods that the op calls are virtual, so that a program which never trains does not link
/// them or the collectives.
class SyncBatchNorm {
 public:
  /// Which of a rank's samples must stay out of the moments.
  struct Ignored {
    bool all = false;
    Index last = 0;  ///< This many at the end of the input, because another rank counts them.
  };

  /// `state` is the network's Module::state().
  SyncBatchNorm(Ranks ranks, const NamedTensors& state, Ignored ignored);
  virtual ~SyncBatchNorm() = default;

  /// Between these two calls, it must not move. It must also outlive the backward pass.
  void attach() const;
  void detach() const;
  /// Null if none is attached.
  static const SyncBatchNorm* attached_to(const Tensor& scale, const Tensor& running_mean) {
    const SyncBatchNorm* const on_scale = storage_of(scale)->sync_batch_norm;
    return on_scale != nullptr ? on_scale : storage_of(running_mean)->sync_batch_norm;
  }

  /// How many samples at the start of x [batch, ..., channels] count towards the moments.
  Index counted_samples(const Tensor& x) const {
    return ignored_.all ? 0 : x.shape()[0] - ignored_.last;
  }
  /// The moments of the whole batch, given those of this rank's counted samples.
  virtual ChannelMoments whole_batch_moments(const ChannelMoments& own) const;

  /// What the forward pass saw. All tensors but x are [channels].
  struct Forward {
    const Tensor &x, &scale, &mean, &inverse_deviation;
    double rows;  ///< Of the whole batch.
  };
  /// The mean and the variance depend on x too. Returns what that takes away from x's gradient, in
  /// the shape of x. The gradients of the scale and the shift, [channels], are this rank's own.
  virtual Tensor gradient_through_moments(const Forward& forward, const Tensor& scale_gradient,
                                          const Tensor& shift_gradient) const;

 private:
  Ranks ranks_;
  std::vector<Tensor> state_;
  Ignored ignored_;
};

}  // namespace polyad
