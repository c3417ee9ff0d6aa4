// Reductions that keep a GPU busy, and give the same bytes on every run.
//
// A long axis is dealt out like cards, so that neighbouring threads read neighbouring elements:
// first into pieces, and each piece among the members of a team. A team lies within a block, and
// combines its members' results in shared memory. A second launch then reduces the pieces. The
// order depends on the sizes alone.
#pragma once

#include <algorithm>

#include "backend/cuda/launch.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_INSTANCE {

template <class T>
inline constexpr DType dtype_for = std::is_same_v<T, float> ? DType::f32 : DType::f64;

/// The terms, or the results, of Count reductions that are taken together.
template <class T, int Count = 1>
struct Values {
  T at[Count];
};

/// How a block's threads are arranged: as [threads_per_block / (members * width), members, width].
/// The first and the last axis count the block's results. Both sizes are powers of two.
struct Teams {
  int members;
  int width;
};

/// Calls finish(i, the reduction of term(outer, position, inner) over one piece's positions) for
/// each element i of an array [outer, pieces, inner].
template <class T, int Count, class Term, class Finish>
struct BlockReduction {
  using Value = Values<T, Count>;
  Index length;
  Divisor pieces;
  Divisor inner;
  Index results;
  Term term;
  Finish finish;
  Teams teams;
  Reducer reducer;

  POLYAD_KERNEL Value combined(Value a, const Value& b) const {
    POLYAD_KERNEL_UNROLL for (int n = 0; n < Count; ++n) a.at[n] =
        Formulas<T>::combine(reducer, a.at[n], b.at[n]);
    return a;
  }

  POLYAD_KERNEL Value reduce_share(Index i, int member) const {
    Value total;
    POLYAD_KERNEL_UNROLL for (T& each : total.at) each = Formulas<T>::neutral(reducer);
    const Place at = place_in(pieces, inner, i);
    const Index step = pieces.value() * teams.members;
    for (Index position = at.position + pieces.value() * member; position < length;
         position += step)
      total = combined(total, term(at.outer, position, at.inner));
    return total;
  }

  POLYAD_KERNEL void operator()(const Block<Value>& block) const {
    const int width = teams.width, members = teams.members;
    const auto member_of = [=](int thread) { return thread / width % members; };
    const auto result_of = [&](int thread) {
      return block.number * (threads_per_block / members) + thread / (width * members) * width +
             thread % width;
    };
    block.each_thread([&](int thread) {
      const Index i = result_of(thread);
      block.shared[thread] = i < results ? reduce_share(i, member_of(thread)) : Value{};
    });
    for (int half = members / 2; half > 0; half /= 2) {
      block.each_thread([&](int thread) {
        if (member_of(thread) < half)
          block.shared[thread] =
              combined(block.shared[thread], block.shared[thread + half * width]);
      });
    }
    block.each_thread([&](int thread) {
      if (member_of(thread) == 0 && result_of(thread) < results)
        finish(result_of(thread), Value(block.shared[thread]));
    });
  }
};

/// A term that reads an [outer, length, inner] array, whose elements are Count numbers each.
template <class T, int Count = 1>
struct ElementAt {
  Axis axis;
  In<T> in;
  POLYAD_KERNEL Values<T, Count> operator()(Index outer, Index position, Index inner) const {
    const Index first = ((outer * axis.length + position) * axis.inner + inner) * Count;
    Values<T, Count> values;
    POLYAD_KERNEL_UNROLL for (int n = 0; n < Count; ++n) values.at[n] = in[first + n];
    return values;
  }
};

/// A finish that writes such an array.
template <class T, int Count = 1>
struct StoreResult {
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i, const Values<T, Count>& values) const {
    POLYAD_KERNEL_UNROLL for (int n = 0; n < Count; ++n) out[i * Count + n] = values.at[n];
  }
};

inline int power_of_two_within(Index count, int most) {
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<Index>(count, 1, most)));
}

/// `most_width` neighbouring threads read neighbouring elements, if there are that many.
template <class T, int Count, class Term, class Finish>
void reduce_pieces(Reducer reducer, const Axis& axis, Index pieces, int most_width,
                   const Term& term, const Finish& finish) {
  const Index results = axis.outer * pieces * axis.inner;
  const int width = power_of_two_within(pieces * axis.inner, most_width);
  const int members = power_of_two_within(axis.length / pieces / 4, threads_per_block / width);
  launch_blocks<Values<T, Count>>(
      divide_up(results, threads_per_block / members),
      BlockReduction<T, Count, Term, Finish>{
          axis.length, pieces, axis.inner, results, term, finish, {members, width}, reducer});
}

/// Calls finish(outer * axis.inner + inner, the reduction of term(outer, position, inner) over the
/// positions). Both are kernels' bodies, and `term` is called once for each element.
template <class T, int Count = 1, class Term, class Finish>
void reduce_terms(Reducer reducer, const Axis& axis, const Term& term, const Finish& finish) {
  constexpr Index enough_results = 1 << 15, least_piece = 64, longest_fibre = 256;
  const Index fibres = axis.outer * axis.inner;
  if (fibres == 0) return;
  const Index pieces = std::min(axis.length / least_piece, enough_results / fibres);
  if (pieces <= 1 || axis.length <= longest_fibre)
    return reduce_pieces<T, Count>(reducer, axis, 1, 32, term, finish);
  const Axis rest{axis.outer, pieces, axis.inner};
  const Scratch<T> partial(fibres * pieces * Count);
  reduce_pieces<T, Count>(reducer, axis, pieces, 32, term, StoreResult<T, Count>{partial.data()});
  reduce_pieces<T, Count>(reducer, rest, 1, 2, ElementAt<T, Count>{rest, partial.data()}, finish);
}

}  // namespace polyad::POLYAD_INSTANCE
