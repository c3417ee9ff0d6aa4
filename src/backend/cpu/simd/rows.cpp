// The vector versions of RowKernels.
#include "backend/cpu/simd/math.hpp"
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

// Two neighbours from each of the rows 0, 2, 4 and so on.
template <Index Bytes = vector_bytes>
POLYAD_INLINE Vector<double, Bytes> load_pairs(const double* from, Index columns) {
  if constexpr (Bytes == 16) {
    return load<16>(from);
  } else {
    const auto low = load_pairs<Bytes / 2>(from, columns),
               high = load_pairs<Bytes / 2>(from + Bytes / 16 * columns, columns);
    return [&]<std::size_t... Lanes>(std::index_sequence<Lanes...>) {
      return __builtin_shufflevector(low, high, Lanes...);
    }
    (std::make_index_sequence<Bytes / 8>{});
  }
}

// One of each pair, from the even and the odd rows in turn.
template <std::size_t Which, std::size_t... Lanes>
POLYAD_INLINE Vector<double> column_of(Vector<double> even, Vector<double> odd,
                                       std::index_sequence<Lanes...> /*all*/) {
  return __builtin_shufflevector(even, odd,
                                 (Lanes / 2 * 2 + Which + Lanes % 2 * sizeof...(Lanes))...);
}

// A few rows at a time stay in the nearest cache while their columns are picked out in pairs.
double standardize(Index count, Index columns, const double* rows, const double* centers,
                   const double* scales, double* lines, Index width) {
  constexpr Index together = 48, step = lanes<double>;
  constexpr auto all = std::make_index_sequence<step>{};
  Vector<double> magnitudes{};
  double rest = 0;
  for (Index top = 0; top < count; top += together) {
    const Index bottom = smaller(top + together, count);
    const Index whole = columns > 1 ? bottom / step * step : top;
    // An odd last column is paired with the one before it again.
    for (Index next = 0; next < columns && top < whole; next += 2) {
      const Index c = smaller(next, columns - 2);
      const double center[] = {centers[c], centers[c + 1]},
                   factor[] = {1 / scales[c], 1 / scales[c + 1]};
      for (Index row = top; row < whole; row += step) {
        const Vector<double> even = load_pairs(rows + row * columns + c, columns),
                             odd = load_pairs(rows + (row + 1) * columns + c, columns);
        const Vector<double> first = (column_of<0>(even, odd, all) - center[0]) * factor[0];
        const Vector<double> second = (column_of<1>(even, odd, all) - center[1]) * factor[1];
        store(lines + c * width + row, first);
        store(lines + (c + 1) * width + row, second);
        magnitudes += abs(first) + abs(second);
      }
    }
    for (Index row = whole; row < bottom; ++row) {
      for (Index c = 0; c < columns; ++c) {
        lines[c * width + row] = (rows[row * columns + c] - centers[c]) * (1 / scales[c]);
        rest += __builtin_fabs(lines[c * width + row]);
      }
    }
  }
  return lane_sum(magnitudes) + rest;
}

}  // namespace

const RowKernels& fast_row_kernels() {
  static constexpr RowKernels kernels{dot, add_multiple, rotate, standardize};
  return kernels;
}

}  // namespace polyad::POLYAD_ISA
