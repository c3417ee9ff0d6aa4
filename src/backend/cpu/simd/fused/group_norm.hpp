// NormKernels for samples of several pixels or groups, which are always centred.
#pragma once

#include "backend/cpu/simd/vector.hpp"
#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {

POLYAD_INLINE float inverse_deviation(const SampleNorm& norm, double variance) {
  return static_cast<float>(1 / __builtin_sqrt(variance + norm.epsilon));
}

void normalize_groups(const SampleNorm& norm, const float* x, const float* scale,
                      const float* shift, float* moments, float* y);
/// totals [2, channels] receives the gradients of the scale and of the shift.
void groups_gradient(const SampleNorm& norm, const float* x, const float* scale,
                     const float* moments, const float* dy, float* dx, float* totals);

}  // namespace polyad::POLYAD_ISA
