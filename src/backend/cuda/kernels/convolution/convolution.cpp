// Picks a method of convolution.
#include "backend/cuda/kernels/convolution/method.hpp"
#include "backend/cuda/kernels/device_backend.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

const ConvolutionMethod& method_for(const Window& window) {
  return window.is_depthwise ? depthwise_method(window) : im2col_method(window);
}

}  // namespace

void DeviceBackend::convolve(const Window& window, const void* image, const void* weight,
                             const Epilogue& epilogue, void* output) const {
  method_for(window).forward(window, image, weight, epilogue, output);
}

void DeviceBackend::convolve_adjoint(const Window& window, const void* output, const void* weight,
                                     const Epilogue& epilogue, void* image) const {
  method_for(window).adjoint(window, output, weight, epilogue, image);
}

void DeviceBackend::convolve_weight_gradient(const Window& window, const void* image,
                                             const void* output, void* weight) const {
  const Index size = window.y.kernel * window.x.kernel * weight_channels(window) * window.features;
  if (window.batch == 0) return fill(window.dtype, size, 0, weight);
  method_for(window).weight_gradient(window, image, output, weight);
}

}  // namespace polyad::POLYAD_INSTANCE
