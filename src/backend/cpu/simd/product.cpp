#include "backend/cpu/simd/product.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Asks for memory a little at a time, ahead of its use. The address need not be valid.
struct Prefetcher {
  std::uintptr_t address;
  Index step;

  POLYAD_INLINE void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    if (vector_bytes == 64) __builtin_prefetch(reinterpret_cast<const void*>(address + 64), 0, 2);
    address += step;
  }
};

// Hides where a pointer came from. Otherwise the compiler keeps one for each row, and runs out of
// registers.
template <class T>
POLYAD_INLINE void make_opaque(const T*& pointer) {
  asm("" : "+r"(pointer));
}

// Keeps Rows x Vectors sums in registers. At 6 x 2, each step loads 8 values for 12 multiply-adds,
// which is enough independent work to keep both FMA units busy, and it fills 15 of 16 registers.
// With 32 registers, 12 x 2 reads b half as often.
template <int Rows, int Vectors, class T>
POLYAD_INLINE void multiply_group(const Product<T>& p, const T* a, const T* b, T* c,
                                  Prefetcher& prefetcher) {
  constexpr int bands = (Rows + 3) / 4;
  const Index a_row_step = p.a_row_step;
  const Index a_depth_step = p.a_depth_step;
  const Index b_step = p.b_step;
  const Index c_step = p.c_step;
  const T* band[bands];
  POLYAD_UNROLL for (int i = 0; i < bands; ++i) band[i] = a + 4 * i * a_row_step;
  Vector<T> sums[Rows][Vectors] = {};
  for (Index k = p.depth; k > 0; --k, b += b_step) {
    prefetcher.advance();
    Vector<T> right[Vectors];
    POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * lanes<T>);
    POLYAD_UNROLL for (int row = 0; row < Rows; ++row) {
      const Vector<T> left = broadcast(band[row / 4][row % 4 * a_row_step]);
      POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) sums[row][v] += left * right[v];
    }
    POLYAD_UNROLL for (int i = 0; i < bands; ++i) make_opaque(band[i] += a_depth_step);
  }
  if (p.accumulate) {
    POLYAD_UNROLL for (int row = 0; row < Rows; ++row) {
      POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) sums[row][v] +=
          load(c + row * c_step + v * lanes<T>);
    }
  }
  POLYAD_UNROLL for (int row = 0; row < Rows; ++row, c += c_step) {
    POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) store(c + v * lanes<T>, sums[row][v]);
  }
}

// The rows of the next group. Fewer than four leave the FMA units idle, so the last groups share
// the rows evenly.
POLYAD_INLINE Index next_group(Index left, bool may_be_tall) {
  if (may_be_tall) {
    if (left == 8 || left == 16 || left == 13 || left == 14) return 8;
    if (left >= 12) return 12;
  }
  return left > 2 * group_rows + 2 || left % group_rows == 0
             ? group_rows
             : divide_up(left, divide_up(left, group_rows));
}

template <int Vectors, class T>
void multiply_panel(const Product<T>& p, const T* b, T* c) {
  // Twelve rows that lie a multiple of 2 KiB apart would evict each other from the L1 cache.
  const bool may_be_tall = vector_registers >= 32 && p.a_row_step * sizeof(T) % 2048 != 0;
  const Index tallest = may_be_tall ? 12 : group_rows;
  const T* a = p.a;
  Prefetcher prefetcher{
      reinterpret_cast<std::uintptr_t>(b) + p.b_lookahead * sizeof(T),
      p.b_lookahead == 0 ? 0 : divide_up(2 * vector_bytes, divide_up(p.rows, tallest))};
  for (Index left = p.rows; left > 0;) {
    const Index rows = next_group(left, may_be_tall);
    if (p.upcoming != nullptr) p.upcoming->fetch(p.depth * rows / 48);
    switch (rows) {
      case 1: multiply_group<1, Vectors>(p, a, b, c, prefetcher); break;
      case 2: multiply_group<2, Vectors>(p, a, b, c, prefetcher); break;
      case 3: multiply_group<3, Vectors>(p, a, b, c, prefetcher); break;
      case 4: multiply_group<4, Vectors>(p, a, b, c, prefetcher); break;
      case 5: multiply_group<5, Vectors>(p, a, b, c, prefetcher); break;
      case 6: multiply_group<6, Vectors>(p, a, b, c, prefetcher); break;
      default:
        if constexpr (vector_registers >= 32) {
          rows == 8 ? multiply_group<8, Vectors>(p, a, b, c, prefetcher)
                    : multiply_group<12, Vectors>(p, a, b, c, prefetcher);
        }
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
  constexpr Index most_depth = block_depth<T>;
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

// The lanes of the first halves of a and b in turn, or of their second halves.
template <std::size_t Half, class V, std::size_t... Lanes>
POLYAD_INLINE V interleave(V a, V b, std::index_sequence<Lanes...> /*all*/) {
  constexpr std::size_t count = sizeof...(Lanes);
  return __builtin_shufflevector(a, b, (Half * count / 2 + Lanes / 2 + Lanes % 2 * count)...);
}

// Interleaving the first half of the rows with the second, log2(side) times, is a transpose.
template <Index Bytes, class T>
POLYAD_INLINE void transpose_square(const T* from, Index from_step, T* to, Index to_step) {
  constexpr Index side = Bytes / sizeof(T);
  constexpr auto all = std::make_index_sequence<side>{};
  Vector<T, Bytes> rows[side], before[side];
  POLYAD_UNROLL for (Index i = 0; i < side; ++i) rows[i] = load<Bytes>(from + i * from_step);
  POLYAD_UNROLL for (int round = 0; round < __builtin_ctzll(side); ++round) {
    POLYAD_UNROLL for (Index i = 0; i < side; ++i) before[i] = rows[i];
    POLYAD_UNROLL for (Index i = 0; i < side / 2; ++i) {
      rows[2 * i] = interleave<0>(before[i], before[i + side / 2], all);
      rows[2 * i + 1] = interleave<1>(before[i], before[i + side / 2], all);
    }
  }
  POLYAD_UNROLL for (Index i = 0; i < side; ++i) store(to + i * to_step, rows[i]);
}

// AVX2 shuffles cheaply only within 16 bytes. The edges take smaller squares, and then elements.
template <Index Bytes = (vector_bytes == 64 ? 64 : 16), class T>
void transpose_squares(const T* from, Index from_step, Index rows, Index columns, T* to,
                       Index to_step) {
  constexpr Index side = Bytes / sizeof(T), narrower = Bytes > 16 ? 16 : sizeof(T);
  const Index height = rows / side * side, width = columns / side * side;
  // A band of rows fills whole cache lines of the target at a time.
  constexpr Index band = 64 / sizeof(T);
  for (Index first = 0; first < height; first += band) {
    for (Index left = 0; left < width; left += side) {
      for (Index top = first; top < smaller(first + band, height); top += side) {
        if constexpr (side == 1) {
          to[left * to_step + top] = from[top * from_step + left];
        } else {
          transpose_square<Bytes>(from + top * from_step + left, from_step,
                                  to + left * to_step + top, to_step);
        }
      }
    }
  }
  if constexpr (side > 1) {
    if (width < columns)
      transpose_squares<narrower>(from + width, from_step, height, columns - width,
                                  to + width * to_step, to_step);
    if (height < rows)
      transpose_squares<narrower>(from + height * from_step, from_step, rows - height, columns,
                                  to + height, to_step);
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
