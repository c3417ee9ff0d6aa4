// The fast convolution. It picks one of two methods, each of which has all three passes:
// im2col.cpp takes any window, and winograd.cpp needs fewer multiplications for two common ones.
// Read reference/convolution.cpp first, which says what the passes compute.
#include "backend/cpu/simd/convolution/convolution.hpp"

#include "backend/cpu/simd/cpu_backend.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Chooses by the sizes alone, never by timing, so that a run can be repeated bit for bit.
const ConvolutionMethod& method_for(const Window& window) {
  if (const ConvolutionMethod* const method = winograd_method(window)) return *method;
  return im2col_method(window);
}

}  // namespace

void CpuBackend::convolve(const Window& window, const void* image, const void* weight,
                          const Epilogue& epilogue, void* output) const {
  method_for(window).forward(window, image, weight, epilogue, output);
}

void CpuBackend::convolve_adjoint(const Window& window, const void* output, const void* weight,
                                  const Epilogue& epilogue, void* image) const {
  method_for(window).adjoint(window, output, weight, epilogue, image);
}

void CpuBackend::convolve_weight_gradient(const Window& window, const void* image,
                                          const void* output, void* weight) const {
  method_for(window).weight_gradient(window, image, output, weight);
}

}  // namespace polyad::POLYAD_ISA
