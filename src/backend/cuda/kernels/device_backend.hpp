// The kernels of a device. This class must override every method of Backend, because a plain loop
// would read the device's pointers on the host. The emulation crashes on such a mistake.
#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/launch.hpp"

namespace polyad::POLYAD_INSTANCE {

class DeviceBackend final : public Backend {
 public:
  // movement.cpp
  void fill(DType dtype, Index count, double value, void* out) const override;
  void convert(DType from, DType to, Index count, const void* in, void* out) const override;
  void unpack_levels(Index count, const void* in, float* out) const override;
  void copy(DType dtype, const Walk& walk, const void* in, void* out) const override;
  void add_into(DType dtype, const Walk& walk, const void* in, void* out) const override;
  void gather(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
              const void* in, void* out) const override;
  void scatter_add(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                   const void* in, void* out) const override;
  void one_hot(DType dtype, const std::int32_t* indices, Index count, Index classes,
               void* out) const override;
  void random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                   void* out) const override;

  // map.cpp
  void map(DType dtype, const Unary& function, Index count, const void* in,
           void* out) const override;
  void map_gradient(DType dtype, const Unary& function, Index count, const void* kept,
                    const void* gradient, void* out) const override;
  void map(DType dtype, Binary function, const Walk& walk, const void* a, const void* b,
           void* out) const override;
  void reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
              void* out) const override;
  void argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const override;

  // gemm.cpp
  void gemm(const Gemm& product, const Batch& batch = {}) const override;

  // convolution/
  void convolve(const Window& window, const void* image, const void* weight,
                const Epilogue& epilogue, void* output) const override;
  void convolve_adjoint(const Window& window, const void* output, const void* weight,
                        const Epilogue& epilogue, void* image) const override;
  void convolve_weight_gradient(const Window& window, const void* image, const void* output,
                                void* weight) const override;

  // pooling.cpp
  void pool(const Window& window, Pooling pooling, const void* image, void* output) const override;
  void pool_gradient(const Window& window, Pooling pooling, const void* image,
                     const void* output_gradient, void* image_gradient) const override;

  // channels.cpp
  void apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                      void* values) const override;
  void rectifier_gradient(const Channels& layout, double negative_slope, const void* result,
                          const void* gradient, void* out, void* bias_gradient) const override;
  void channel_moments(const Channels& layout, const void* x, void* mean,
                       void* variance) const override;
  void normalize(const Normalization& norm, const void* x, void* out) const override;
  void normalize_gradient(const Normalization& norm, bool own_moments, const void* x,
                          const void* gradient, const NormalizationGradients& out) const override;

  // training.cpp
  void bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                      const void* targets, void* out) const override;
  void bernoulli_gradient(DType dtype, Index count, double factor, const void* loss_gradient,
                          const void* logits, const void* targets, void* out) const override;
  void adam(const AdamRates& rates, std::span<const AdamUpdate> updates) const override;
};

}  // namespace polyad::POLYAD_INSTANCE
