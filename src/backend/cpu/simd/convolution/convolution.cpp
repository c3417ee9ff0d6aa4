// The fast convolution. It picks one of three methods, each of which has all three passes:
// im2col.cpp takes any size of window, winograd.cpp needs fewer multiplications for two common
// ones, and depthwise.cpp is for channels that do not mix.
// Read reference/convolution.cpp first, which says what the passes compute.
#include "backend/cpu/simd/convolution/convolution.hpp"

#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Chooses by the sizes alone, never by timing, so that a run can be repeated bit for bit.
const ConvolutionMethod& method_for(const Window& window) {
  if (window.is_depthwise) return depthwise_method(window);
  if (const ConvolutionMethod* const method = winograd_method(window)) return *method;
  return im2col_method(window);
}

// The adjoint's tasks are whole samples, since windows overlap. So a few large pictures are cut
// into bands, each of which counts as a sample. The outputs at a cut serve both of its sides.
Index bands_per_sample(const Window& w) {
  constexpr Index enough_tasks = 16, least_pixels = 2048;
  const Index lines =
      larger(divide_up(least_pixels, w.x.output), 16 * divide_up(w.y.kernel, w.y.stride));
  return w.is_depthwise || w.batch >= enough_tasks / 2
             ? 1
             : smaller(w.y.image / w.y.stride / lines, 4 * enough_tasks / larger(w.batch, 1));
}

void adjoint_of_band(Window w, Index sample, Index top, Index bottom, const char* output,
                     const void* weight, const Epilogue& epilogue, char* image) {
  const Slide y = w.y;
  const Index first = larger(divide_up(top + y.padding - y.kernel + 1, y.stride), 0);
  const Index last = smaller(divide_up(bottom + y.padding, y.stride), y.output);
  w.batch = 1;
  w.y = {bottom - top, last - first, y.kernel, y.stride, top + y.padding - first * y.stride};
  method_for(w).adjoint(
      w, output + (sample * y.output + first) * w.x.output * w.features * byte_size(w.dtype),
      weight, epilogue,
      image + (sample * y.image + top) * w.x.image * w.channels * byte_size(w.dtype));
}

}  // namespace

void CpuBackend::convolve(const Window& window, const void* image, const void* weight,
                          const Epilogue& epilogue, void* output) const {
  method_for(window).forward(window, image, weight, epilogue, output);
}

void CpuBackend::convolve_adjoint(const Window& window, const void* output, const void* weight,
                                  const Epilogue& epilogue, void* image) const {
  const Index bands = bands_per_sample(window), height = window.y.image;
  if (bands <= 1) return method_for(window).adjoint(window, output, weight, epilogue, image);
  parallel_for(window.batch * bands, [&](Index task, int /*worker*/) {
    const Index band = task % bands;
    adjoint_of_band(window, task / bands, band * height / bands, (band + 1) * height / bands,
                    static_cast<const char*>(output), weight, epilogue, static_cast<char*>(image));
  });
}

void CpuBackend::convolve_weight_gradient(const Window& window, const void* image,
                                          const void* output, void* weight) const {
  method_for(window).weight_gradient(window, image, output, weight);
}

}  // namespace polyad::POLYAD_ISA
