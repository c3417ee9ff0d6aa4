// Sums, biases and rectifiers over the channels of an array.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

template <class T>
void sum_columns(const Channels& layout, const T* in, T* out) {
  const Scratch<double> totals(layout.channels);
  channel_pass<T, 1>(
      layout,
      [=](Index i, Index /*phase*/, auto access, auto sums) { sums[0] = access.load(in + i); },
      totals.get());
  for (Index c = 0; c < layout.channels; ++c) out[c] = static_cast<T>(totals.get()[c]);
}

// For rows too short to be worth a pass each.
template <class T>
void sum_short_rows(Index rows, Index length, const T* in, T* out) {
  const Index rows_per_task = piece_size / length;
  parallel_for(divide_up(rows, rows_per_task), [&](Index task, int /*worker*/) {
    for (Index row = task * rows_per_task; row < smaller(rows, (task + 1) * rows_per_task); ++row) {
      Vector<T> total{};
      for_each_vector<T>(
          length, [&](Index i, auto access) { total += access.load(in + row * length + i); });
      out[row] = static_cast<T>(lane_sum(total));
    }
  });
}

}  // namespace

void CpuBackend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                        void* out) const {
  constexpr Index worth_a_pass = 1024;
  const Index slab = axis.length * axis.inner;
  const bool has_short_rows = axis.inner == 1 && slab > 0 && slab < worth_a_pass;
  if (reducer != Reducer::sum || (slab < worth_a_pass && !has_short_rows))
    return Backend::reduce(dtype, reducer, axis, in, out);
  with_real_type(dtype, [&]<class T>(T) {
    const T* const from = static_cast<const T*>(in);
    T* const to = static_cast<T*>(out);
    if (has_short_rows) return sum_short_rows(axis.outer, axis.length, from, to);
    for (Index outer = 0; outer < axis.outer; ++outer) {
      sum_columns({dtype, axis.length, axis.inner}, from + outer * slab, to + outer * axis.inner);
    }
  });
}

void CpuBackend::apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                                void* values) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const Finisher<T> finisher(epilogue, layout.channels);
    const Index rows = divide_up(piece_size, larger(layout.channels, 1));
    parallel_for(divide_up(layout.rows, rows), [&](Index task, int /*worker*/) {
      T* const start = static_cast<T*>(values) + task * rows * layout.channels;
      finisher.apply(start, smaller(rows, layout.rows - task * rows) * layout.channels, start);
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
      const Vector<T> passed = access.load(y + i) > 0 ? incoming : incoming * slope;
      access.store(to + i, passed);
      return passed;
    };
    if (bias_gradient == nullptr) return flat_pass<T>(layout.rows * layout.channels, pass_back);
    const Scratch<double> totals(layout.channels);
    channel_pass<T, 1>(
        layout,
        [=](Index i, Index /*phase*/, auto access, auto sums) { sums[0] = pass_back(i, access); },
        totals.get());
    convert(DType::f64, layout.dtype, layout.channels, totals.get(), bias_gradient);
  });
}

}  // namespace polyad::POLYAD_ISA
