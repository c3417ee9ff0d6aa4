// What the mixtures' fast kernels have in common. A tile is a few lines whose sums fit in
// registers.
#pragma once

#include "backend/cpu/simd/vector.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {

// A block of many columns is taken this many lines at a time, so that the work stays in the near
// caches.
inline constexpr Index line_batch = 56;

// Asks for a run of memory a little at a time, so that it arrives while the sums go on.
class Prefetcher {
 public:
  Prefetcher(const void* start, Index bytes, Index steps)
      : next_(static_cast<const char*>(start)),
        left_(start != nullptr ? bytes / line_bytes : 0),
        per_step_(divide_up(left_, steps)) {}

  POLYAD_INLINE void step() {
    for (Index count = smaller(per_step_, left_); count > 0;
         --count, --left_, next_ += line_bytes) {
      __builtin_prefetch(next_, 0, 1);
    }
  }

 private:
  static constexpr Index line_bytes = 64;
  const char* next_;
  Index left_;
  Index per_step_;
};

template <int Value>
struct GroupSize {
  static constexpr int value = Value;
};

// Calls body(first, GroupSize<size>) for groups that cover [first, count). Each is as large as it
// can be, up to Most.
template <int Most, class Body>
POLYAD_INLINE void for_each_group(Index count, const Body& body, Index first = 0) {
  for (; first + Most <= count; first += Most) body(first, GroupSize<Most>{});
  if constexpr (Most > 1) for_each_group<Most - 1>(count, body, first);
}

// left [Left, width], right [Right, width] -> sums [Left, Right], with rows `sums_step` apart
template <int Left, int Right, class T>
POLYAD_INLINE void correlate_tile(const T* left, const T* right, Index width, double* sums,
                                  Index sums_step) {
  Vector<T> totals[Left][Right] = {};
  for (Index row = 0; row < width; row += lanes<T>) {
    Vector<T> held[Right];
    POLYAD_UNROLL for (int c = 0; c < Right; ++c) held[c] = load(right + c * width + row);
    POLYAD_UNROLL for (int j = 0; j < Left; ++j) {
      const Vector<T> factor = load(left + j * width + row);
      POLYAD_UNROLL for (int c = 0; c < Right; ++c) totals[j][c] += factor * held[c];
    }
  }
  POLYAD_UNROLL for (int j = 0; j < Left; ++j) {
    POLYAD_UNROLL for (int c = 0; c < Right; ++c) {
      sums[j * sums_step + c] += folded_sum(totals[j][c]);
    }
  }
}

// x [columns, width] -> out [columns, width]
template <class T>
void square_lines(Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; i += lanes<T>) {
    const Vector<T> value = load(x.data + i);
    store(out + i, value * value);
  }
}

}  // namespace polyad::POLYAD_ISA
