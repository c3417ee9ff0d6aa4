// Maps and reductions.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/merged.hpp"
#include "backend/cuda/kernels/reduction.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Into how many pieces a tree cuts an axis, where each piece has one thread.
Index piece_count(Index length) { return length <= 32 ? 1 : divide_up(length, 16); }

// Each level of the tree is small enough to be merged.
void reduce_small(Reducer reducer, const Axis& axis, const void* in, void* out) {
  const Index pieces = piece_count(axis.length), count = axis.outer * pieces * axis.inner;
  if (pieces == 1)
    return launch_or_merge(count, ReducePiece<float>{reducer, axis.length, 1, axis.inner, in, out});
  const Scratch<float> partial(count);
  launch_or_merge(count,
                  ReducePiece<float>{reducer, axis.length, pieces, axis.inner, in, partial.data()});
  reduce_small(reducer, {axis.outer, pieces, axis.inner}, partial.data(), out);
}

// One level of the tree for argmax: each thread picks the best of its candidate positions.
// At the first level `candidates` is null, which stands for every position along the axis.
template <class T>
struct ArgmaxOfPiece {
  ElementAt<T> element;
  ElementAt<std::int32_t> candidates;
  Divisor pieces;
  Divisor columns;
  Out<std::int32_t> out;

  POLYAD_KERNEL void operator()(Index i) const {
    const auto [outer, piece, inner] = place_in(pieces, columns, i);
    Index best_position = -1;
    T best = 0;
    for (Index at = piece; at < candidates.axis.length; at += pieces.value()) {
      const Index position = candidates.in.is_null() ? at : candidates(outer, at, inner).at[0];
      const T value = element(outer, position, inner).at[0];
      if (best_position < 0 || beats(value, best) ||
          (position < best_position && !beats(best, value))) {
        best_position = position;
        best = value;
      }
    }
    out[i] = static_cast<std::int32_t>(best_position < 0 ? 0 : best_position);
  }

  // A NaN counts as the largest.
  POLYAD_KERNEL static bool beats(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
      return a > b;
    } else {
      return !(a <= b) && !std::isnan(b);
    }
  }
};

template <class T>
void find_argmax(const ElementAt<T>& element, const ElementAt<std::int32_t>& candidates,
                 std::int32_t* out) {
  const Index pieces = piece_count(candidates.axis.length);
  const Axis next{element.axis.outer, pieces, element.axis.inner};
  const Index count = next.outer * pieces * next.inner;
  if (pieces == 1) return launch(count, ArgmaxOfPiece<T>{element, candidates, 1, next.inner, out});
  const Scratch<std::int32_t> best_positions(count);
  launch(count, ArgmaxOfPiece<T>{element, candidates, pieces, next.inner, best_positions.data()});
  find_argmax(element, {next, best_positions.data()}, out);
}

}  // namespace

void DeviceBackend::map(DType dtype, const Unary& function, Index count, const void* in,
                        void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch_or_merge(count, MapUnary<T>{static_cast<T>(function.first),
                                       static_cast<T>(function.second), in, out, function.kind});
  });
}

void DeviceBackend::map_gradient(DType dtype, const Unary& function, Index count, const void* kept,
                                 const void* gradient, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch_or_merge(
        count, MapGradient<T>{static_cast<T>(function.first), static_cast<T>(function.second), kept,
                              gradient, out, function.kind});
  });
}

void DeviceBackend::map(DType dtype, Binary function, const Walk& walk, const void* a,
                        const void* b, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    with_device_walk(walk, [&]<class Path>(Index count, const Path& path) {
      launch_or_merge(count, MapBinary<T, Path>{function, path, a, b, out});
    });
  });
}

void DeviceBackend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                           void* out) const {
  if (dtype == DType::f32 && axis.outer * axis.length * axis.inner <= 2 * most_merged_elements)
    return reduce_small(reducer, axis, in, out);
  with_real_type(dtype, [&]<class T>(T) {
    reduce_terms<T>(reducer, axis, ElementAt<T>{axis, in}, StoreResult<T>{out});
  });
}

void DeviceBackend::argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const {
  with_any_type(dtype, [&]<class T>(T) { find_argmax<T>({axis, in}, {axis, nullptr}, out); });
}

}  // namespace polyad::POLYAD_INSTANCE
