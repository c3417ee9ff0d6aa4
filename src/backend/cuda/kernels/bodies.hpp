// The bodies of the simplest kernels. They stand here because merged.cpp needs them too.
//
// Every thread of a launch takes the same branch of a switch, so one body serves all the functions.
#pragma once

#include <algorithm>

#include "backend/cuda/launch.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_INSTANCE {

/// A Walk of up to Depth loops, as a kernel follows it.
template <int Depth>
class DeviceWalk {
 public:
  explicit DeviceWalk(const Walk& walk) : depth_(walk.depth) {
    for (int level = 0; level < walk.depth; ++level) {
      const Walk::Loop& loop = walk.loops[level];
      if (level > 0) extents_[level - 1] = loop.extent;
      steps_[level] = {loop.first_step, loop.second_step};
    }
  }

  /// The offsets of the i-th element. Contiguous arrays have one loop, and need no division.
  POLYAD_KERNEL Walk::Offsets operator()(Index i) const {
    Walk::Offsets offsets{0, 0};
    for (Index level = depth_ - 1; level > 0; --level) {
      const auto [outer, position] = extents_[level - 1].divide(i);
      offsets.first += position * steps_[level].first;
      offsets.second += position * steps_[level].second;
      i = outer;
    }
    return {offsets.first + i * steps_[0].first, offsets.second + i * steps_[0].second};
  }

 private:
  Index depth_;
  Divisor extents_[Depth - 1];  // Of all but the outermost loop.
  Walk::Offsets steps_[Depth] = {};
};

/// Most walks have few loops, and more of the shorter bodies fit one merged launch.
using ShortWalk = DeviceWalk<3>;

/// Calls body(the number of elements, a DeviceWalk).
template <class Body>
void with_device_walk(const Walk& walk, const Body& body) {
  const Index count = walk.run_count() * walk.run().extent;
  if (walk.depth <= 3) return body(count, ShortWalk(walk));
  body(count, DeviceWalk<Shape::max_rank>(walk));
}

template <class T>
struct Fill {
  T value;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const { out[i] = value; }
};

template <class From, class To>
struct Convert {
  In<From> in;
  Out<To> out;
  POLYAD_KERNEL void operator()(Index i) const { out[i] = saturate<To>(in[i]); }
};

template <class T, class Path>
struct Copy {
  Path walk;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Walk::Offsets at = walk(i);
    out[at.second] = in[at.first];
  }
};

template <class T, class Path>
struct AddInto {
  Path walk;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Walk::Offsets at = walk(i);
    out[at.second] += in[at.first];
  }
};

template <class T>
struct Gather {
  Index length;
  Divisor count;
  Divisor inner;
  In<std::int32_t> indices;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Place at = place_in(count, inner, i);
    out[i] = in[(at.outer * length + indices[at.position]) * inner.value() + at.inner];
  }
};

/// in [outer, count, inner] -> out [outer, length, inner]
/// Each thread owns an element of `out` and reads all the indices, which suits small tables.
template <class T>
struct CollectPicks {
  Divisor length;
  Divisor inner;
  Index count;
  In<std::int32_t> indices;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Place at = place_in(length, inner, i);
    const In<T> picked = in + (at.outer * count * inner.value() + at.inner);
    T total = out[i];
    for (Index pick = 0; pick < count; ++pick) {
      const T value = picked[pick * inner.value()];  // Outside the branch, the loads can overlap.
      if (indices[pick] == at.position) total += value;
    }
    out[i] = total;
  }
};

template <class T>
struct OneHot {
  In<std::int32_t> indices;
  Divisor classes;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [row, column] = classes.divide(i);
    out[i] = indices[row] == column ? T{1} : T{0};
  }
};

template <class T>
struct MapUnary {
  T first;
  T second;
  In<T> in;
  Out<T> out;
  Unary::Kind kind;
  POLYAD_KERNEL void operator()(Index i) const {
    out[i] = Formulas<T>::evaluate(kind, first, second, in[i]);
  }
};

template <class T>
struct MapGradient {
  T first;
  T second;
  In<T> kept;
  In<T> gradient;
  Out<T> out;
  Unary::Kind kind;
  POLYAD_KERNEL void operator()(Index i) const {
    out[i] = Formulas<T>::chain(kind, first, second, kept[i], gradient[i]);
  }
};

template <class T, class Path>
struct MapBinary {
  Binary function;
  Path walk;
  In<T> a;
  In<T> b;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Walk::Offsets at = walk(i);
    out[i] = Formulas<T>::evaluate(function, a[at.first], b[at.second]);
  }
};

/// in [outer, length, inner] -> out [outer, pieces, inner], with one thread for each piece.
template <class T>
struct ReducePiece {
  Reducer reducer;
  Index length;
  Divisor pieces;
  Divisor inner;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const Place at = place_in(pieces, inner, i);
    const In<T> fibre = in + (at.outer * length * inner.value() + at.inner);
    T result = Formulas<T>::neutral(reducer);
    for (Index position = at.position; position < length; position += pieces.value())
      result = Formulas<T>::combine(reducer, result, fibre[position * inner.value()]);
    out[i] = result;
  }
};

/// A product with one thread for each element of c.
template <class T>
struct PlainProduct {
  Divisor columns;
  Index depth;
  In<T> a;
  Index a_row_step, a_depth_step;
  In<T> b;
  Index b_depth_step, b_column_step;
  Out<T> c;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [row, column] = columns.divide(i);
    const In<T> left = a + row * a_row_step, right = b + column * b_column_step;
    T total = 0;
    for (Index k = 0; k < depth; ++k) total += left[k * a_depth_step] * right[k * b_depth_step];
    c[i] = total;
  }
};

/// values [rows, channels], in place
template <class T>
struct AddAndRectify {
  Divisor channels;
  In<T> bias;
  T negative_slope;
  Out<T> values;
  POLYAD_KERNEL void operator()(Index i) const {
    const T value = values[i];
    values[i] = Formulas<T>::rectify(
        bias.is_null() ? value : value + bias[channels.divide(i).remainder], negative_slope);
  }
};

}  // namespace polyad::POLYAD_INSTANCE
