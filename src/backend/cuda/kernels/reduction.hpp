// Sums that keep a GPU busy, and give the same bytes on every run.
//
// A long axis is dealt out like cards to many threads, so that neighbours read neighbouring
// elements. Their partial results are reduced in the same way, until one is left. The tree depends
// on the length alone, and is shallow enough for f32 sums to stay accurate.
#pragma once

#include "backend/cuda/launch.hpp"

namespace polyad::POLYAD_INSTANCE {

template <class T>
inline constexpr DType dtype_for = std::is_same_v<T, float> ? DType::f32 : DType::f64;

/// Into how many pieces an axis is cut. Each piece has one thread.
inline Index piece_count(Index length) { return length <= 64 ? 1 : divide_up(length, 32); }

/// Does what Backend::reduce does, for kernels that have no Backend at hand.
void reduce_array(DType dtype, Reducer reducer, const Axis& axis, const void* in, void* out);

/// A term for sum_terms() that reads an [outer, length, inner] array.
template <class T>
struct ElementAt {
  Axis axis;
  DeviceArray<const T> in;
  POLYAD_KERNEL T operator()(Index outer, Index position, Index inner) const {
    return in[(outer * axis.length + position) * axis.inner + inner];
  }
};

template <class T, class Term>
struct SumOfPiece {
  Axis axis;
  Index pieces;
  Term term;
  DeviceArray<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [outer, piece, inner] = place_in(pieces, axis.inner, i);
    T total = 0;
    for (Index position = piece; position < axis.length; position += pieces) {
      total += term(outer, position, inner);
    }
    out[i] = total;
  }
};

/// out[outer, inner] = the sum over the positions of term(outer, position, inner), which is a
/// kernel's body and is called once for each.
template <class T, class Term>
void sum_terms(const Axis& axis, const Term& term, T* out) {
  const Index pieces = piece_count(axis.length);
  const Index count = axis.outer * pieces * axis.inner;
  if (pieces == 1) return launch(count, SumOfPiece<T, Term>{axis, 1, term, out});
  const Scratch<T> partial(count);
  launch(count, SumOfPiece<T, Term>{axis, pieces, term, partial.data()});
  reduce_array(dtype_for<T>, Reducer::sum, {axis.outer, pieces, axis.inner}, partial.data(), out);
}

}  // namespace polyad::POLYAD_INSTANCE
