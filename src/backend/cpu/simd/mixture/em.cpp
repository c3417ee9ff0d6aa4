// The E step's kernels, with their sums held in registers. reference/mixture/em.cpp has the same
// steps as plain loops.
#include "backend/cpu/simd/math.hpp"
#include "backend/cpu/simd/mixture/statistics.hpp"
#include "backend/cpu/simd/mixture/tiles.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Each term takes two multiply-adds, as the expanded square would, but nothing cancels.
// pairs [Components, x.count, 2], x [x.count, two vectors] -> out [Components, two vectors]
template <int Components, class T>
POLYAD_INLINE void diagonal_tile(const T* pairs, Index pairs_step, Lines<const T> x,
                                 bool accumulate, T* out) {
  Vector<T> totals[Components][2] = {};
  for (Index c = 0; c < x.count; ++c) {
    const Vector<T> held[2] = {load(x.data + c * x.width), load(x.data + c * x.width + lanes<T>)};
    POLYAD_UNROLL for (int j = 0; j < Components; ++j) {
      const Vector<T> scale = broadcast(pairs[j * pairs_step + 2 * c]);
      const Vector<T> shift = broadcast(pairs[j * pairs_step + 2 * c + 1]);
      POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
        const Vector<T> deviation = scale * held[v] - shift;
        totals[j][v] += deviation * deviation;
      }
    }
  }
  POLYAD_UNROLL for (int j = 0; j < Components; ++j) {
    POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
      T* const target = out + j * x.width + v * lanes<T>;
      store(target, accumulate ? load(target) + totals[j][v] : totals[j][v]);
    }
  }
}

// pairs [components, columns, 2], x [columns, width] -> out [components, width]
template <class T>
void diagonal_distances(const T* pairs, Lines<const T> x, Lines<T> out) {
  const Index distance_batch = divide_up(x.count, divide_up(x.count, line_batch));
  for (Index top = 0; top < x.count; top += distance_batch) {
    const Index depth = smaller(distance_batch, x.count - top);
    Prefetcher next_lines(x.data + (top + depth) * x.width,
                          smaller(depth, x.count - top - depth) * x.width * Index{sizeof(T)},
                          x.width / panel_width<T> * divide_up(out.count, 4));
    for (Index row = 0; row < x.width; row += panel_width<T>) {
      for_each_group<4>(out.count, [&](Index j, auto group) {
        next_lines.step();
        diagonal_tile<group.value, T>(pairs + 2 * (j * x.count + top), 2 * x.count,
                                      {x.data + top * x.width + row, depth, x.width}, top > 0,
                                      out.data + j * x.width + row);
      });
    }
  }
}

// Adds the squares of Rows consecutive whitened coordinates, which need only x.count columns.
// lower [Rows, size], shift [Rows], x [x.count, two vectors] -> out [two vectors]
template <int Rows, class T>
POLYAD_INLINE void whitened_tile(const T* lower, Index size, const T* shift, Lines<const T> x,
                                 T* out) {
  Vector<T> sums[Rows][2];
  POLYAD_UNROLL for (int i = 0; i < Rows; ++i) sums[i][0] = sums[i][1] = broadcast(-shift[i]);
  for (Index c = 0; c < x.count; ++c) {
    const Vector<T> held[2] = {load(x.data + c * x.width), load(x.data + c * x.width + lanes<T>)};
    POLYAD_UNROLL for (int i = 0; i < Rows; ++i) {
      const Vector<T> factor = broadcast(lower[i * size + c]);
      POLYAD_UNROLL for (int v = 0; v < 2; ++v) sums[i][v] += factor * held[v];
    }
  }
  POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
    Vector<T> total = load(out + v * lanes<T>);
    POLYAD_UNROLL for (int i = 0; i < Rows; ++i) total += sums[i][v] * sums[i][v];
    store(out + v * lanes<T>, total);
  }
}

// lower [columns, columns], shift [columns], x [columns, width] -> out [width]
template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  for (Index row = 0; row < x.width; row += lanes<T>) store(out + row, Vector<T>{});
  // The matrix rows that do not fill a group come first, where the triangle is short.
  const Index odd = x.count % group_rows;
  for (Index row = 0; row < x.width; row += panel_width<T>) {
    const auto tile = [&](Index top, auto rows) {
      whitened_tile<rows.value, T>(lower + top * x.count, x.count, shift + top,
                                   {x.data + row, top + rows.value, x.width}, out + row);
    };
    for_each_group<group_rows - 1>(odd, tile);
    for (Index top = odd; top < x.count; top += group_rows) tile(top, GroupSize<group_rows>{});
  }
}

// constants [components], weights [width], distances [components, width]
//     -> distances (in place), log_totals [width], counts [components]
template <class T>
void responsibilities(const T* constants, const T* weights, Lines<T> distances, T* log_totals,
                      double* counts) {
  const Index width = distances.width;
  for (Index row = 0; row < width; row += lanes<T>) {
    T* const entries = distances.data + row;
    const auto log_joint = [&](Index j) {
      return constants[j] - T{0.5} * load(entries + j * width);
    };
    Vector<T> largest = log_joint(0);
    for (Index j = 1; j < distances.count; ++j)
      largest = log_joint(j) > largest ? log_joint(j) : largest;
    Vector<T> total{};
    for (Index j = 0; j < distances.count; ++j) {
      const Vector<T> log_ratio = log_joint(j) - largest;
      const auto is_negligible = log_ratio < negligible_log_ratio<T>;
      const Exponential<T> parts(is_negligible ? Vector<T>{} : log_ratio);
      const Vector<T> scale = is_negligible ? Vector<T>{} : power_of_two<T>(parts.n);
      const Vector<T> ratio = scale * parts.excess + scale;
      store(entries + j * width, ratio);
      total += ratio;
    }
    store(log_totals + row, largest + log(total));
    const Vector<T> factor = load(weights + row) / total;
    for (Index j = 0; j < distances.count; ++j) {
      store(entries + j * width, load(entries + j * width) * factor);
    }
  }
  for (Index j = 0; j < distances.count; ++j) {
    Vector<T> count{};
    for (Index row = 0; row < width; row += lanes<T>)
      count += load(distances.data + j * width + row);
    counts[j] += lane_sum(count);
  }
}

// offsets [components], distances [components, width]
//     -> distances (in place), precisions [components, width]
template <class T>
void heavy_tails(T degrees, T power, const T* offsets, Lines<T> distances, T* precisions) {
  const T inverse = 1 / degrees;
  for (Index j = 0; j < distances.count; ++j) {
    for (Index i = j * distances.width; i < (j + 1) * distances.width; i += lanes<T>) {
      const Vector<T> distance = load(distances.data + i) + offsets[j];
      const Vector<T> base = T{1} + (distance > T{0} ? distance : Vector<T>{}) * inverse;
      store(distances.data + i, power * log(base));
      store(precisions + i, power * inverse / base);
    }
  }
}

template <class T>
constexpr EmKernels<T> kernels{diagonal_distances<T>,  whitened_distance<T>, responsibilities<T>,
                               diagonal_statistics<T>, scatter<T>,           heavy_tails<T>};

}  // namespace

const EmKernels<float>& em_kernels_for(float /*type*/) { return kernels<float>; }
const EmKernels<double>& em_kernels_for(double /*type*/) { return kernels<double>; }

}  // namespace polyad::POLYAD_ISA
