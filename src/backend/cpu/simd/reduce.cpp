// Sums and extremes along an axis.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Short enough for sums in T to lose little.
constexpr Index stretch = 1024;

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

// Every lane takes the same branch, so one loop serves all the reducers.
template <class V>
POLYAD_INLINE V combine(Reducer reducer, V a, V b) {
  if (reducer == Reducer::sum) return a + b;
  return reducer == Reducer::max ? maximum(a, b) : minimum(a, b);
}

template <class T>
POLYAD_INLINE Vector<T> neutral(Reducer reducer) {
  constexpr T infinity = Format<T>::infinity;
  return broadcast(reducer == Reducer::sum ? 0 : reducer == Reducer::max ? -infinity : infinity);
}

// in [rows, length] -> out [rows]
template <class T>
void reduce_rows(Reducer reducer, Index rows, Index length, const T* in, T* out) {
  const Vector<T> start = neutral<T>(reducer);
  for (Index row = 0; row < rows; ++row, in += length) {
    double result = start[0];
    for (Index done = 0; done < length; done += stretch) {
      Vector<T> part = start;
      for_each_vector<T>(smaller(stretch, length - done), [&](Index i, auto access) {
        part = combine(reducer, part, access.mask(access.load(in + done + i), start));
      });
      const T folded = reducer == Reducer::sum
                           ? folded_sum(part)
                           : fold(part, [=](auto a, auto b) { return combine(reducer, a, b); });
      result = combine<double>(reducer, result, folded);
    }
    out[row] = static_cast<T>(result);
  }
}

// in [length, count], with rows `step` apart -> out [count]
template <class T>
void reduce_columns(Reducer reducer, Index length, Index count, Index step, const T* in, T* out) {
  // A few rows at a time are streams that the CPU can follow.
  constexpr Index together = 4;
  const Index band = count >= 8 * lanes<T> ? together : larger(length, 1);
  for (Index top = 0; top == 0 || top < length; top += band) {
    for_each_vector<T>(count, [&](Index i, auto access) {
      Vector<T> result = top == 0 ? neutral<T>(reducer) : access.load(out + i);
      for (Index row = top; row < smaller(top + band, length); ++row)
        result = combine(reducer, result, access.load(in + row * step + i));
      access.store(out + i, result);
    });
  }
}

template <class T>
void reduce_along(Reducer reducer, const Axis& axis, const T* in, T* out) {
  constexpr Index most_rows = 64, width = 1024;
  const Index length = axis.length, inner = axis.inner, slab = length * inner;
  if (inner == 1 && (axis.outer > 1 || length <= piece_size)) {
    return for_each_piece(axis.outer, length, [&](Index first, Index rows) {
      reduce_rows(reducer, rows, length, in + first * length, out + first);
    });
  }
  if (length <= most_rows) {
    const Index across = divide_up(inner, width);
    return for_each_piece(axis.outer * across, length * smaller(width, inner),
                          [&](Index first, Index strips) {
                            for (Index strip = first; strip < first + strips; ++strip) {
                              const Index outer = strip / across, left = strip % across * width;
                              reduce_columns(reducer, length, smaller(width, inner - left), inner,
                                             in + outer * slab + left, out + outer * inner + left);
                            }
                          });
  }
  parallel_for(axis.outer, [&](Index outer, int /*worker*/) {
    const T* const from = in + outer * slab;
    if (reducer == Reducer::sum && slab >= stretch)
      return sum_columns({sizeof(T) == 4 ? DType::f32 : DType::f64, length, inner}, from,
                         out + outer * inner);
    // Blocks of rows are reduced side by side, and then their results and the rows left over.
    const Index rows = inner == 1 ? stretch : most_rows, blocks = length / rows,
                rest = length % rows;
    const Scratch<T> partial((blocks + rest) * inner);
    reduce_along(reducer, {blocks, rows, inner}, from, partial.get());
    copy_run(from + blocks * rows * inner, rest * inner, partial.get() + blocks * inner);
    reduce_along(reducer, {1, blocks + rest, inner}, partial.get(), out + outer * inner);
  });
}

}  // namespace

void CpuBackend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                        void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    reduce_along(reducer, axis, static_cast<const T*>(in), static_cast<T*>(out));
  });
}

void CpuBackend::argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const {
  const Index slab = axis.length * axis.inner;
  for_each_piece(axis.outer, slab, [&](Index first, Index slabs) {
    Backend::argmax(dtype, {slabs, axis.length, axis.inner},
                    static_cast<const char*>(in) + first * slab * byte_size(dtype),
                    out + first * axis.inner);
  });
}

}  // namespace polyad::POLYAD_ISA
