// Maps and reductions. Every thread of a launch takes the same branch of a switch, so one kernel
// serves all the functions.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/reduction.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class T>
struct MapUnary {
  Unary::Kind kind;
  T first;
  T second;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    out[i] = Formulas<T>::evaluate(kind, first, second, in[i]);
  }
};

template <class T>
struct MapBinary {
  Binary function;
  Walk walk;
  In<T> a;
  In<T> b;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Walk::Offsets at = offsets_at(walk, i);
    out[i] = Formulas<T>::evaluate(function, a[at.first], b[at.second]);
  }
};

template <class T>
struct ExtremeOfPiece {
  ElementAt<T> element;
  Index pieces;
  bool largest;
  T start;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [outer, piece, inner] = place_in(pieces, element.axis.inner, i);
    T result = start;
    for (Index position = piece; position < element.axis.length; position += pieces) {
      const T value = element(outer, position, inner);
      result = largest ? Formulas<T>::maximum(result, value) : Formulas<T>::minimum(result, value);
    }
    out[i] = result;
  }
};

template <class T>
void find_extremes(const Axis& axis, bool largest, const void* in, void* out) {
  const Index pieces = piece_count(axis.length);
  const Index count = axis.outer * pieces * axis.inner;
  const auto start = static_cast<T>(largest ? -HUGE_VAL : HUGE_VAL);
  if (pieces == 1) return launch(count, ExtremeOfPiece<T>{{axis, in}, 1, largest, start, out});
  const Scratch<T> partial(count);
  launch(count, ExtremeOfPiece<T>{{axis, in}, pieces, largest, start, partial.data()});
  find_extremes<T>({axis.outer, pieces, axis.inner}, largest, partial.data(), out);
}

// One level of the tree for argmax: each thread picks the best of its candidate positions.
// At the first level `candidates` is null, which stands for every position along the axis.
template <class T>
struct ArgmaxOfPiece {
  ElementAt<T> element;
  ElementAt<std::int32_t> candidates;
  Index pieces;
  Out<std::int32_t> out;

  POLYAD_KERNEL void operator()(Index i) const {
    const auto [outer, piece, inner] = place_in(pieces, element.axis.inner, i);
    Index best_position = -1;
    T best = 0;
    for (Index at = piece; at < candidates.axis.length; at += pieces) {
      const Index position = candidates.in.is_null() ? at : candidates(outer, at, inner);
      const T value = element(outer, position, inner);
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
  if (pieces == 1) return launch(count, ArgmaxOfPiece<T>{element, candidates, 1, out});
  const Scratch<std::int32_t> best_positions(count);
  launch(count, ArgmaxOfPiece<T>{element, candidates, pieces, best_positions.data()});
  find_argmax(element, {next, best_positions.data()}, out);
}

}  // namespace

void DeviceBackend::map(DType dtype, const Unary& function, Index count, const void* in,
                        void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch(count, MapUnary<T>{function.kind, static_cast<T>(function.first),
                              static_cast<T>(function.second), in, out});
  });
}

void DeviceBackend::map(DType dtype, Binary function, const Walk& walk, const void* a,
                        const void* b, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch(element_count(walk), MapBinary<T>{function, walk, a, b, out});
  });
}

void DeviceBackend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                           void* out) const {
  reduce_array(dtype, reducer, axis, in, out);
}

void reduce_array(DType dtype, Reducer reducer, const Axis& axis, const void* in, void* out) {
  with_real_type(dtype, [&]<class T>(T) {
    if (reducer == Reducer::sum) {
      sum_terms(axis, ElementAt<T>{axis, in}, static_cast<T*>(out));
    } else {
      find_extremes<T>(axis, reducer == Reducer::max, in, out);
    }
  });
}

void DeviceBackend::argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const {
  with_any_type(dtype, [&]<class T>(T) { find_argmax<T>({axis, in}, {axis, nullptr}, out); });
}

}  // namespace polyad::POLYAD_INSTANCE
