#include "backend/cpu/simd/gemm.hpp"

#include "backend/cpu/blas.hpp"
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/product.hpp"
#include "core/threads/parallel.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// OpenBLAS first copies both operands into its own layout and clears the result, which pays only
// if each element is then used many times. With AVX2 it takes larger products to make up for that.
bool suits_blas(const Gemm& g) {
  const Index least_side = g.dtype == DType::f64 ? 64 : vector_bytes == 32 ? 384 : 128;
  const Index longest =
      larger(larger(g.a.stride, g.b.stride), larger(g.c_stride, larger(g.rows, g.depth)));
  return smaller(g.rows, g.columns) >= least_side && g.depth >= 2 * least_side &&
         longest <= INT32_MAX && blas_is_usable();
}

// The view whose first element is (row, column) of this one.
MatrixView submatrix(const MatrixView& view, DType dtype, Index row, Index column,
                     Index extra = 0) {
  const Index offset =
      extra + (view.transposed ? column * view.stride + row : row * view.stride + column);
  return {static_cast<const char*>(view.data) + offset * byte_size(dtype), view.stride,
          view.transposed};
}

// Lines of an operand that lie this far apart would evict each other from the L1 cache.
template <class T>
bool is_scattered(const MatrixView& view) {
  return view.stride * Index{sizeof(T)} > 256;
}

// Copies a stretch of each of many lines. The CPU does not foresee such jumps, so this asks ahead.
template <class T>
POLYAD_INLINE void gather_lines(const T* from, Index from_step, Index lines, Index length, T* to,
                                Index to_step) {
  constexpr Index ahead = 16, per_cache_line = 64 / sizeof(T);
  for (Index k = 0; k < lines; ++k, from += from_step, to += to_step) {
    for (Index i = 0; i < length && k + ahead < lines; i += per_cache_line)
      __builtin_prefetch(from + ahead * from_step + i, 0, 2);
    if (length == panel_width<T>) {
      store(to, load(from));
      store(to + lanes<T>, load(from + lanes<T>));
    } else {
      copy_run(from, length, to);
    }
  }
}

// Multiplies by one panel of b at a time, first gathering that panel if it is spread out.
template <class T>
void multiply_by_panels(Product<T> block, const MatrixView& b) {
  constexpr Index width = panel_width<T>;
  const T* const source = static_cast<const T*>(b.data);
  if (!b.transposed && (!is_scattered<T>(b) || block.rows <= group_rows)) {
    block.b = source;
    block.b_step = b.stride;
    return multiply(block);
  }
  alignas(64) T panel[block_depth<T> * width];
  block.b = panel;
  block.b_step = width;
  const Index columns = block.columns;
  for (Index left = 0; left < columns; left += width, block.c += block.columns) {
    block.columns = smaller(width, columns - left);
    if (b.transposed) {
      transpose(source + left * b.stride, b.stride, block.columns, block.depth, panel, width);
    } else {
      gather_lines(source + left, b.stride, block.depth, block.columns, panel, width);
    }
    multiply(block);
  }
}

// Gathers a transposed a whose lines are spread out, a few of its rows at a time.
template <class T>
void multiply_gathered(Product<T> block, const MatrixView& b) {
  constexpr Index most_rows = 8 * group_rows;
  alignas(64) T gathered[most_rows * block_depth<T>];
  const T* const source = block.a;
  T* const target = block.c;
  const Index rows = block.rows, stride = block.a_depth_step;
  block.a = gathered;
  block.a_depth_step = most_rows;
  for (Index top = 0; top < rows; top += most_rows) {
    block.rows = smaller(most_rows, rows - top);
    block.c = target + top * block.c_step;
    gather_lines(source + top, stride, block.depth, block.rows, gathered, most_rows);
    multiply_by_panels(block, b);
  }
}

// Cuts a product into blocks that fit the cache, and gives each to product.hpp's kernel.
template <class T>
void blocked_gemm(const Gemm& g) {
  constexpr Index most_rows = 48 * group_rows;
  const bool gathers_a = g.a.transposed && is_scattered<T>(g.a) && g.columns > panel_width<T>;
  for (Index top = 0; top < g.rows; top += most_rows) {
    for (Index start = 0; start == 0 || start < g.depth; start += block_depth<T>) {
      const Product<T> block{.rows = smaller(most_rows, g.rows - top),
                             .columns = g.columns,
                             .depth = smaller(block_depth<T>, g.depth - start),
                             .a = static_cast<const T*>(submatrix(g.a, g.dtype, top, start).data),
                             .a_row_step = g.a.transposed ? 1 : g.a.stride,
                             .a_depth_step = g.a.transposed ? g.a.stride : 1,
                             .c = static_cast<T*>(g.c) + top * g.c_stride,
                             .c_step = g.c_stride,
                             .accumulate = g.accumulate || start > 0};
      (gathers_a ? multiply_gathered<T> : multiply_by_panels<T>)(block,
                                                                 submatrix(g.b, g.dtype, start, 0));
    }
  }
}

void own_gemm(const Gemm& product) {
  with_real_type(product.dtype, [&]<class T>(T) { blocked_gemm<T>(product); });
}

void serial_gemm(const Gemm& product) {
  suits_blas(product) ? blas_gemm(product) : own_gemm(product);
}

struct Tile {
  Index rows;
  Index columns;
};

// Halves the longer side while there are few tiles and each is still worth a task. Small tiles
// balance the threads, but each gathers its operands anew.
Tile choose_tile(const Gemm& g, Index batches, Index enough_tiles) {
  constexpr double least_multiplications = 2e5;
  Tile tile{g.rows, g.columns};
  for (Index tiles = batches; tiles < enough_tiles; tiles *= 2) {
    const Index longer = larger(tile.rows, tile.columns);
    const double work =
        static_cast<double>(tile.rows * tile.columns) * static_cast<double>(g.depth);
    const Index least_side = tiles < 2 ? 32 : tiles < 4 ? 128 : 256;
    if (work < 2 * least_multiplications || longer < least_side) break;
    if (tile.rows >= tile.columns) {
      tile.rows = round_up(divide_up(tile.rows, 2), 2);
    } else {
      tile.columns = round_up(divide_up(tile.columns, 2), 16);
    }
  }
  return tile;
}

}  // namespace

void parallel_gemm(const Gemm& product, const Batch& batch) {
  if (product.rows == 0 || product.columns == 0) return;
  // OpenBLAS's rounding depends on the tiles, so they must follow from the sizes alone. That of our
  // own kernel does not, so it takes as many as suit the threads.
  Tile tile = choose_tile(product, batch.count, 32);
  Gemm largest = product;
  largest.rows = tile.rows;
  largest.columns = tile.columns;
  const bool uses_blas = suits_blas(largest);
  if (!uses_blas) tile = choose_tile(product, batch.count, 6 * worker_count(INT32_MAX) - 5);
  const Index down = divide_up(product.rows, tile.rows);
  const Index across = divide_up(product.columns, tile.columns);
  parallel_for(batch.count * down * across, [&](Index task, int /*worker*/) {
    const Index n = task / (down * across);
    const Index top = task / across % down * tile.rows;
    const Index left = task % across * tile.columns;
    Gemm part = product;
    part.rows = smaller(tile.rows, product.rows - top);
    part.columns = smaller(tile.columns, product.columns - left);
    part.a = submatrix(product.a, product.dtype, top, 0, n * batch.a_step);
    part.b = submatrix(product.b, product.dtype, 0, left, n * batch.b_step);
    part.c = static_cast<char*>(product.c) +
             (n * batch.c_step + top * product.c_stride + left) * byte_size(product.dtype);
    uses_blas ? serial_gemm(part) : own_gemm(part);
  });
}

void multiply_in_task(Index tasks, const Gemm& product) {
  tasks == 1 ? parallel_gemm(product) : serial_gemm(product);
}

void CpuBackend::gemm(const Gemm& product, const Batch& batch) const {
  parallel_gemm(product, batch);
}

}  // namespace polyad::POLYAD_ISA
