// The kernels that every op is built from.
//
// This class's own methods are the plain loops in reference/: the ones to read, and the ones that
// tests compare against. A faster backend overrides those that matter. Kernels overwrite their
// outputs, trust their arguments, and may be called from inside a parallel_for.
#pragma once

#include <cstdint>
#include <span>

#include "backend/descriptors.hpp"
#include "polyad/random.hpp"

namespace polyad {

class Backend {
 public:
  Backend();
  virtual ~Backend();

  // Moving data, of any dtype

  virtual void fill(DType dtype, Index count, double value, void* out) const;
  virtual void convert(DType from, DType to, Index count, const void* in, void* out) const;
  /// Pictures' bytes, padded to whole words of four -> intensities [count] from 0 to 1.
  virtual void unpack_levels(Index count, const void* in, float* out) const;
  /// The walk's first array is `in`, and its second is `out`.
  virtual void copy(DType dtype, const Walk& walk, const void* in, void* out) const;
  /// The same for f32 and f64, but it adds to `out`, no element of which the walk visits twice.
  virtual void add_into(DType dtype, const Walk& walk, const void* in, void* out) const;
  /// in [outer, length, inner] -> out [outer, count, inner]: out[o, j, i] = in[o, indices[j], i].
  virtual void gather(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                      const void* in, void* out) const;
  /// The adjoint of gather: out[o, indices[j], i] += in[o, j, i]. `axis` describes `out`.
  virtual void scatter_add(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                           const void* in, void* out) const;
  /// indices [count] -> out [count, classes], with 1 at each index and 0 elsewhere.
  virtual void one_hot(DType dtype, const std::int32_t* indices, Index count, Index classes,
                       void* out) const;
  /// Element i is the generator's i-th draw from its present position.
  virtual void random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                           void* out) const;

  // Maps and reductions. A map's output may be the memory of an input of the same size.

  virtual void map(DType dtype, const Unary& function, Index count, const void* in,
                   void* out) const;
  /// out = gradient * the function's derivative. Formulas::chain() has the functions that it takes,
  /// and says whether `kept` is their argument or their result.
  virtual void map_gradient(DType dtype, const Unary& function, Index count, const void* kept,
                            const void* gradient, void* out) const;
  /// The walk's arrays are `a` and `b`, with innermost steps of 0 or 1. `out` is written in order.
  virtual void map(DType dtype, Binary function, const Walk& walk, const void* a, const void* b,
                   void* out) const;
  /// in [outer, length, inner] -> out [outer, inner], here and in argmax.
  virtual void reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                      void* out) const;
  virtual void argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const;

  virtual void gemm(const Gemm& product, const Batch& batch = {}) const;

  // The three passes of convolution. Window gives the shapes, and reference/convolution.cpp the
  // formulas. Transposed convolution uses the same three, with the first two swapped.

  /// The forward pass: image, weight -> output.
  virtual void convolve(const Window& window, const void* image, const void* weight,
                        const Epilogue& epilogue, void* output) const;
  /// The image's gradient, from the output's gradient and the weight.
  virtual void convolve_adjoint(const Window& window, const void* output, const void* weight,
                                const Epilogue& epilogue, void* image) const;
  /// The weight's gradient, from the image and the output's gradient.
  virtual void convolve_weight_gradient(const Window& window, const void* image, const void* output,
                                        void* weight) const;

  /// image [batch, height, width, channels] -> output [batch, out height, out width, channels]
  virtual void pool(const Window& window, Pooling pooling, const void* image, void* output) const;
  /// The other way. The first largest element of a window gets its gradient. An average does not
  /// read `image`.
  virtual void pool_gradient(const Window& window, Pooling pooling, const void* image,
                             const void* output_gradient, void* image_gradient) const;

  // Fused kernels, each of which saves several passes over a network's largest tensors

  /// Changes values [rows, channels] in place.
  virtual void apply_epilogue(const Channels& layout, const Epilogue& epilogue, void* values) const;
  /// out = gradient where result > 0, and elsewhere gradient * negative_slope. All three are
  /// [rows, channels], and `out` may be `gradient`. Unless null, bias_gradient [channels] receives
  /// the sum of out's rows.
  virtual void rectifier_gradient(const Channels& layout, double negative_slope, const void* result,
                                  const void* gradient, void* out, void* bias_gradient) const;
  /// x [rows, channels] -> mean, variance [channels]. The variance divides by the number of rows.
  virtual void channel_moments(const Channels& layout, const void* x, void* mean,
                               void* variance) const;
  /// x [rows, channels] -> out [rows, channels]
  virtual void normalize(const Normalization& norm, const void* x, void* out) const;
  /// x, gradient [rows, channels] -> out
  /// `own_moments` says that the mean and the deviation were computed from x, and so vary with it.
  virtual void normalize_gradient(const Normalization& norm, bool own_moments, const void* x,
                                  const void* gradient, const NormalizationGradients& out) const;
  /// logits, targets [count] -> out [1]
  /// out = factor * sum(softplus(logits) - logits * targets)
  virtual void bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                              const void* targets, void* out) const;
  /// loss_gradient [1], logits, targets [count] -> out [count]
  /// out = factor * loss_gradient[0] * (sigmoid(logits) - targets)
  virtual void bernoulli_gradient(DType dtype, Index count, double factor,
                                  const void* loss_gradient, const void* logits,
                                  const void* targets, void* out) const;
  virtual void adam(const AdamRates& rates, std::span<const AdamUpdate> updates) const;
};

/// The CPU's backend, which active_kernels() names. It is the one for pointers to the host's
/// memory.
const Backend& host_backend();
/// The one for raw() pointers: the current device's, or else the CPU's.
const Backend& backend();

}  // namespace polyad
