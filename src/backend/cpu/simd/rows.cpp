// The vector versions of RowKernels.
#include "backend/cpu/simd/vector.hpp"
#include "backend/row_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

template <Index Bytes>
struct Width {
  template <class T>
  POLYAD_INLINE auto load(const T* from) const {
    return POLYAD_ISA::load<Bytes>(from);
  }
};

// Covers [start, count) with calls body(offset, width). Rows are often short, so their ends go
// through ever narrower vectors rather than a padded copy.
template <Index Bytes = vector_bytes, class Body>
POLYAD_INLINE void along_row(Index start, Index count, const Body& body) {
  constexpr Index step = Bytes / Index{sizeof(double)};
  for (; start + step <= count; start += step) body(start, Width<Bytes>{});
  if constexpr (step > 1) along_row<Bytes / 2>(start, count, body);
}

double dot(Index count, const double* a, const double* b) {
  constexpr Index step = lanes<double>;
  Vector<double> sums[4] = {};
  Index i = 0;
  for (; i + 4 * step <= count; i += 4 * step) {
    POLYAD_UNROLL for (Index v = 0; v < 4; ++v) {
      sums[v] += load(a + i + v * step) * load(b + i + v * step);
    }
  }
  for (; i + step <= count; i += step) sums[0] += load(a + i) * load(b + i);
  double rest = 0;
  for (; i < count; ++i) rest += a[i] * b[i];
  return lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest;
}

void add_multiple(Index count, double* sum, double factor, const double* term) {
  along_row(0, count, [=](Index i, auto width) {
    store(sum + i, width.load(sum + i) + factor * width.load(term + i));
  });
}

void rotate(Index count, double* a, double* b, double cosine, double sine) {
  along_row(0, count, [=](Index i, auto width) {
    const auto first = width.load(a + i);
    const auto second = width.load(b + i);
    store(a + i, cosine * first + sine * second);
    store(b + i, cosine * second - sine * first);
  });
}

}  // namespace

const RowKernels& fast_row_kernels() {
  static constexpr RowKernels kernels{dot, add_multiple, rotate};
  return kernels;
}

}  // namespace polyad::POLYAD_ISA
