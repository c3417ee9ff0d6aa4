// Sums, biases and rectifiers over the channels of an array.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// in [rows, channels] -> out [channels]
template <class T>
void sum_columns(const Channels& layout, const T* in, T* out) {
  const Scratch<double> totals(layout.channels);
  channel_pass<T, 1>(
      layout,
      [=](Index i, Index /*in_period*/, auto access, auto sums) { sums[0] = access.load(in + i); },
      totals.get());
  for (Index c = 0; c < layout.channels; ++c) out[c] = static_cast<T>(totals.get()[c]);
}

template <class T>
T sum_row(const T* row, Index length) {
  constexpr Index stretch = 1024;  // Short enough for sums in T to lose little.
  double total = 0;
  for (Index start = 0; start < length; start += stretch) {
    Vector<T> sums{};
    for_each_vector<T>(smaller(stretch, length - start),
                       [&](Index i, auto access) { sums += access.load(row + start + i); });
    total += lane_sum(sums);
  }
  return static_cast<T>(total);
}

// The row is at least a vector long. Its last vector may overlap the one before, which is harmless.
template <class T, class Pick>
T extreme_of_row(const T* row, Index length, Pick pick) {
  Vector<T> best = load(row + length - lanes<T>);
  for (Index i = 0; i + lanes<T> <= length; i += lanes<T>) best = pick(best, load(row + i));
  Vector<T> result = best;
  for (Index lane = 1; lane < lanes<T>; ++lane) result = pick(result, broadcast<T>(best[lane]));
  return result[0];
}

// in [rows, length] -> out [rows]
template <class T>
void reduce_rows(Reducer reducer, Index rows, Index length, const T* in, T* out) {
  using V = Vector<T>;
  const Index rows_per_task = divide_up(piece_size, length);
  parallel_for(divide_up(rows, rows_per_task), [&](Index task, int /*worker*/) {
    for (Index i = task * rows_per_task; i < smaller(rows, (task + 1) * rows_per_task); ++i) {
      const T* const row = in + i * length;
      switch (reducer) {
        case Reducer::sum: out[i] = sum_row(row, length); break;
        case Reducer::max:
          out[i] = extreme_of_row(row, length, [](V a, V b) { return maximum(a, b); });
          break;
        case Reducer::min:
          out[i] = extreme_of_row(row, length, [](V a, V b) { return minimum(a, b); });
          break;
      }
    }
  });
}

}  // namespace

void CpuBackend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                        void* out) const {
  const Index slab = axis.length * axis.inner;
  const bool has_rows =
      axis.inner == 1 && (axis.outer > 1 || axis.length <= piece_size || reducer != Reducer::sum);
  with_real_type(dtype, [&]<class T>(T) {
    const T* const from = static_cast<const T*>(in);
    T* const to = static_cast<T*>(out);
    if (has_rows && axis.length >= lanes<T>)
      return reduce_rows(reducer, axis.outer, axis.length, from, to);
    if (reducer != Reducer::sum || slab < 1024)
      return Backend::reduce(dtype, reducer, axis, in, out);
    parallel_for(axis.outer, [&](Index outer, int /*worker*/) {
      sum_columns({dtype, axis.length, axis.inner}, from + outer * slab, to + outer * axis.inner);
    });
  });
}

void CpuBackend::apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                                void* values) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const VectorEpilogue<T> vector_epilogue(epilogue, layout.channels);
    const Index rows = divide_up(piece_size, larger(layout.channels, 1));
    parallel_for(divide_up(layout.rows, rows), [&](Index task, int /*worker*/) {
      T* const start = static_cast<T*>(values) + task * rows * layout.channels;
      vector_epilogue.apply(start, smaller(rows, layout.rows - task * rows) * layout.channels,
                            start);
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
