#include "backend/cpu/simd/product.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Asks for memory a little at a time, ahead of its use. The address need not be valid.
struct Prefetcher {
  std::uintptr_t address;
  Index step;

  POLYAD_INLINE void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    address += step;
  }
};

// Keeps Rows x Vectors sums in registers. At 6 x 2, each step loads 8 values for 12 multiply-adds,
// which is enough independent work to keep both FMA units busy, and it fills 15 of 16 registers.
template <int Rows, int Vectors, class T>
POLYAD_INLINE void multiply_group(const Product<T>& p, const T* a, const T* b, T* c,
                                  Prefetcher& prefetcher) {
  const Index a_row_step = p.a_row_step;
  const Index a_depth_step = p.a_depth_step;
  const Index b_step = p.b_step;
  const Index c_step = p.c_step;
  Vector<T> sums[Rows][Vectors] = {};
  _Pragma("GCC unroll 2") for (Index k = p.depth; k > 0; --k, a += a_depth_step, b += b_step) {
    prefetcher.advance();
    Vector<T> right[Vectors];
    POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * lanes<T>);
    POLYAD_UNROLL for (int row = 0; row < Rows; ++row) {
      const Vector<T> left = broadcast(a[row * a_row_step]);
      POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) sums[row][v] += left * right[v];
    }
  }
  const bool accumulate = p.accumulate;
  POLYAD_UNROLL for (int row = 0; row < Rows; ++row) {
    POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) {
      T* const target = c + row * c_step + v * lanes<T>;
      store(target, accumulate ? sums[row][v] + load(target) : sums[row][v]);
    }
  }
}

template <int Vectors, class T>
void multiply_panel(const Product<T>& p, const T* b, T* c) {
  const T* a = p.a;
  Prefetcher prefetcher{
      reinterpret_cast<std::uintptr_t>(b) + p.b_lookahead * sizeof(T),
      p.b_lookahead == 0 ? 0 : divide_up(2 * vector_bytes, divide_up(p.rows, group_rows))};
  for (Index left = p.rows; left > 0;) {
    // Fewer than four rows leave the FMA units idle, so the last groups share the rows evenly.
    const Index rows = left > 2 * group_rows + 2 || left % group_rows == 0
                           ? group_rows
                           : divide_up(left, divide_up(left, group_rows));
    if (p.upcoming != nullptr) p.upcoming->fetch(p.depth / 8);
    switch (rows) {
      case 1: multiply_group<1, Vectors>(p, a, b, c, prefetcher); break;
      case 2: multiply_group<2, Vectors>(p, a, b, c, prefetcher); break;
      case 3: multiply_group<3, Vectors>(p, a, b, c, prefetcher); break;
      case 4: multiply_group<4, Vectors>(p, a, b, c, prefetcher); break;
      case 5: multiply_group<5, Vectors>(p, a, b, c, prefetcher); break;
      default: multiply_group<group_rows, Vectors>(p, a, b, c, prefetcher);
    }
    a += rows * p.a_row_step;
    c += rows * p.c_step;
    left -= rows;
  }
}

// A last panel that ends inside a vector goes through padded copies of b and c.
template <class T>
void multiply_ragged_panel(const Product<T>& p, const T* b, T* c, Index columns) {
  constexpr Index width = panel_width<T>;
  constexpr Index most_depth = 128;
  constexpr Index most_rows = 8 * group_rows;
  Vector<T> b_storage[most_depth * 2];
  Vector<T> c_storage[most_rows * 2];
  T* const padded_b = reinterpret_cast<T*>(b_storage);
  T* const padded_c = reinterpret_cast<T*>(c_storage);
  for (Index start = 0; start == 0 || start < p.depth; start += most_depth) {
    const Index depth = smaller(most_depth, p.depth - start);
    for (Index k = 0; k < depth; ++k) {
      b_storage[2 * k] = b_storage[2 * k + 1] = Vector<T>{};
      copy_run(b + (start + k) * p.b_step, columns, padded_b + k * width);
    }
    for (Index top = 0; top < p.rows; top += most_rows) {
      const Index rows = smaller(most_rows, p.rows - top);
      const T* a = p.a + top * p.a_row_step + start * p.a_depth_step;
      const Product<T> piece{rows,           width,    depth, a,        p.a_row_step,
                             p.a_depth_step, padded_b, width, padded_c, width};
      (columns > lanes<T> ? multiply_panel<2, T> : multiply_panel<1, T>)(piece, padded_b, padded_c);
      for (Index row = 0; row < rows; ++row) {
        T* const target = c + (top + row) * p.c_step;
        if (p.accumulate || start > 0) {
          add_run(padded_c + row * width, columns, target);
        } else {
          copy_run(padded_c + row * width, columns, target);
        }
      }
    }
  }
}

template <class T>
void multiply_panels(const Product<T>& p) {
  if (p.rows == 0) return;
  const T* b = p.b;
  for (Index column = 0; column < p.columns; column += panel_width<T>, b += p.b_panel_step) {
    const Index columns = p.columns - column;
    if (columns >= panel_width<T>) {
      multiply_panel<2>(p, b, p.c + column);
    } else if (columns == lanes<T>) {
      multiply_panel<1>(p, b, p.c + column);
    } else {
      multiply_ragged_panel(p, b, p.c + column, columns);
    }
  }
}

// A square of 16-byte vectors, which every instruction set can shuffle cheaply.
POLYAD_INLINE void transpose_square(const float* from, Index from_step, float* to, Index to_step) {
  using Row = Vector<float, 16>;
  Row rows[4];
  POLYAD_UNROLL for (int i = 0; i < 4; ++i) rows[i] = load<16>(from + i * from_step);
  // Interleaving the first half of the rows with the second, twice, is a transpose.
  POLYAD_UNROLL for (int round = 0; round < 2; ++round) {
    const Row before[4] = {rows[0], rows[1], rows[2], rows[3]};
    POLYAD_UNROLL for (Index i = 0; i < 2; ++i) {
      const Row a = before[i];
      const Row b = before[i + 2];
      rows[2 * i] = Row{a[0], b[0], a[1], b[1]};
      rows[2 * i + 1] = Row{a[2], b[2], a[3], b[3]};
    }
  }
  POLYAD_UNROLL for (int i = 0; i < 4; ++i) store(to + i * to_step, rows[i]);
}

POLYAD_INLINE void transpose_square(const double* from, Index from_step, double* to,
                                    Index to_step) {
  using Row = Vector<double, 16>;
  const Row a = load<16>(from);
  const Row b = load<16>(from + from_step);
  store(to, Row{a[0], b[0]});
  store(to + to_step, Row{a[1], b[1]});
}

template <class T>
void transpose_squares(const T* from, Index from_step, Index rows, Index columns, T* to,
                       Index to_step) {
  constexpr Index side = 16 / sizeof(T);
  for (Index top = 0; top < rows; top += side) {
    Index left = 0;
    for (; top + side <= rows && left + side <= columns; left += side) {
      transpose_square(from + top * from_step + left, from_step, to + left * to_step + top,
                       to_step);
    }
    for (Index row = top; row < smaller(top + side, rows); ++row) {
      for (Index column = left; column < columns; ++column)
        to[column * to_step + row] = from[row * from_step + column];
    }
  }
}

}  // namespace

void multiply(const Product<float>& product) { multiply_panels(product); }
void multiply(const Product<double>& product) { multiply_panels(product); }

void transpose(const float* from, Index from_step, Index rows, Index columns, float* to,
               Index to_step) {
  transpose_squares(from, from_step, rows, columns, to, to_step);
}

void transpose(const double* from, Index from_step, Index rows, Index columns, double* to,
               Index to_step) {
  transpose_squares(from, from_step, rows, columns, to, to_step);
}

}  // namespace polyad::POLYAD_ISA
