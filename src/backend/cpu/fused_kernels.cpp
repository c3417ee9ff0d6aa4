#include "backend/fused_kernels.hpp"

#include "backend/cpu/dispatch.hpp"
#include "backend/device.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const SoftmaxKernels* fused_softmax());
POLYAD_DECLARE_PER_ISA(const NormKernels* fused_norm());
POLYAD_DECLARE_PER_ISA(const AttentionKernels* fused_attention());
POLYAD_DECLARE_PER_ISA(const RecurrentKernels* fused_recurrent());

namespace {

bool can_fuse(DType dtype) { return dtype == DType::f32 && current_device() == nullptr; }

}  // namespace

const SoftmaxKernels* softmax_kernels(DType dtype) {
  return can_fuse(dtype) ? POLYAD_FOR_ACTIVE_ISA(fused_softmax(), nullptr) : nullptr;
}

const NormKernels* norm_kernels(DType dtype) {
  return can_fuse(dtype) ? POLYAD_FOR_ACTIVE_ISA(fused_norm(), nullptr) : nullptr;
}

const AttentionKernels* attention_kernels(DType dtype) {
  return can_fuse(dtype) ? POLYAD_FOR_ACTIVE_ISA(fused_attention(), nullptr) : nullptr;
}

const RecurrentKernels* recurrent_kernels(DType dtype) {
  return can_fuse(dtype) ? POLYAD_FOR_ACTIVE_ISA(fused_recurrent(), nullptr) : nullptr;
}

}  // namespace polyad
