// Biases and rectifiers over the channels of an array.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {

void CpuBackend::apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                                void* values) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const VectorEpilogue<T> vector_epilogue(epilogue, layout.channels);
    for_each_piece(layout.rows, layout.channels, [&](Index first, Index rows) {
      T* const start = static_cast<T*>(values) + first * layout.channels;
      vector_epilogue.apply(start, rows * layout.channels, start);
    });
  });
}

void CpuBackend::rectifier_gradient(const Channels& layout, double negative_slope,
                                    const void* result, const void* gradient, void* out,
                                    void* bias_gradient) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const auto pass_back = [y = static_cast<const T*>(result),
                            from = static_cast<const T*>(gradient), to = static_cast<T*>(out),
                            slope = static_cast<T>(negative_slope)](Index i, auto access) {
      const Vector<T> incoming = access.load(from + i);
      const Vector<T> passed = access.load(y + i) > 0 ? incoming : leak(incoming, slope);
      access.store(to + i, passed);
      return passed;
    };
    if (bias_gradient == nullptr) return flat_pass<T>(layout.rows * layout.channels, pass_back);
    const Scratch<double> totals(layout.channels);
    channel_pass<T, 1>(
        layout,
        [=](Index i, Index /*in_period*/, auto access, auto sums) {
          sums[0] = pass_back(i, access);
        },
        totals.get());
    convert(DType::f64, layout.dtype, layout.channels, totals.get(), bias_gradient);
  });
}

}  // namespace polyad::POLYAD_ISA
