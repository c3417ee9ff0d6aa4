// The inner loops of EM and of the moment objective.
//
// They work on one block of rows at a time, so that it passes through all its products while it is
// in cache. A block is stored transposed, as "lines": one for each column or component, each with
// an entry for every row. Vectors then run along the rows, and are full whatever the number of
// columns or components. On a device the kernels take far longer lines, and every pointer is into
// its memory.
//
// Each table of kernels below is one file in reference/mixture/ (plain loops), cpu/simd/mixture/
// and cuda/kernels/mixture/. On the CPU, a kernel runs on the calling thread.
//
// In the shapes, `width` is the length of a line. A formula that leaves out the row holds for each.
#pragma once

#include <type_traits>

#include "backend/descriptors.hpp"

namespace polyad {

/// Every line's length is a multiple of the unit. The CPU's longest is not a power of two, or a
/// block's lines would all compete for a few sets of the cache.
inline constexpr Index line_unit = 32;
inline constexpr Index longest_line = 9 * line_unit;

/// A view of an array [count, width].
template <class T>
struct Lines {
  T* data = nullptr;  ///< data[line * width + row]
  Index count = 0;
  Index width = 0;
};

// ---- em.cpp

/// A responsibility is taken as 0 if its log is this far below that of the row's largest.
template <class T>
inline constexpr T negligible_log_ratio = sizeof(T) == 4 ? -18 : -37;

/// The scatter kernel handles this many rows at once, and pads its matrices' rows to this unit.
inline constexpr Index scatter_batch = 96;
inline constexpr Index scatter_unit = 16;

/// The weighted sums about a mean that give one component's new mean and dense covariance.
template <class T>
struct Scatter {
  Lines<const T> x;  ///< [columns, width]
  const T* mean;     ///< [columns]
  const T* weights;  ///< [width], none negative. Rows of weight 0 may be skipped.
  Index stride;      ///< The columns, rounded up to scatter_unit.
  T* scratch;        ///< [max(scatter_batch + scatter_unit, 2 width), stride]
  double* first;     ///< [columns] += weight (x - mean)
  double* second;    ///< [columns, stride] += weight (x - mean) (x - mean)', up to the diagonal.
};

/// The E step: squared Mahalanobis distances, then responsibilities, then sufficient statistics.
template <class T>
struct EmKernels {
  /// pairs [components, columns, 2], x [columns, width] -> out [components, width]
  /// out[j] = sum_c (pairs[j, c, 0] x[c] - pairs[j, c, 1])^2
  void (*diagonal_distances)(const T* pairs, Lines<const T> x, Lines<T> out);
  /// lower [columns, columns], shift [columns], x [columns, width] -> out [width]
  /// out = |lower x - shift|^2. The matrix must hold zeros above its diagonal.
  void (*whitened_distance)(const T* lower, const T* shift, Lines<const T> x, T* out);
  /// constants [components], weights [width], distances [components, width]
  ///     -> distances (in place), log_totals [width], counts [components]
  /// With p[j] = exp(constants[j] - distances[j] / 2), log_totals = log sum_j p[j]. The distances
  /// become weights p[j] / sum_j p[j], and counts[j] gains their sum over the rows.
  void (*responsibilities)(const T* constants, const T* weights, Lines<T> distances, T* log_totals,
                           double* counts);
  /// weights [components, width], x [columns, width] -> first, second [components, columns]
  /// Adds the sums over the rows of weights[j] x[c] and of weights[j] x[c]^2. Meanwhile it
  /// prefetches the first lines of the `upcoming` block, if that is not null.
  void (*diagonal_statistics)(Lines<const T> weights, Lines<const T> x, double* first,
                              double* second, const void* upcoming);
  void (*scatter)(const Scatter<T>& job);
  /// offsets [components], distances [components, width]
  ///     -> distances (in place), precisions [components, width]
  /// For Student's t. With d = max(distances[j] + offsets[j], 0), the distances become
  /// power log(1 + d / degrees), and precisions[j] = power / (degrees + d).
  void (*heavy_tails)(T degrees, T power, const T* offsets, Lines<T> distances, T* precisions);
};

// ---- moments.cpp

/// The moments of N(a, b): P_0 = 1, P_1 = a, and P_k = a P_(k-1) + (k - 1) b P_(k-2).
template <class T>
struct Recurrence {
  int order;
  Lines<T> a;         ///< [components, width]. It becomes weight P_(order-1).
  T* b;               ///< [components, width], or null for zeros. It becomes weight P_(order-2).
  T a_shift;          ///< Added to every a.
  const T* b_shifts;  ///< [components], added to b.
  const T* weights;   ///< [width]
  double* sums;       ///< [components, 2] += the sums of weight P_order and of weight P_(order-2).
};

template <class T>
struct MomentKernels {
  void (*recurrence)(const Recurrence<T>& job);
};

// ---- products.cpp

/// The products of lines that EM, the moments and k-means all use.
template <class T>
struct ProductKernels {
  /// factors [components, columns], x [columns, width] -> out [components, width]
  /// out[j] = sum_c factors[j, c] x[c]
  void (*combine)(const T* factors, Lines<const T> x, Lines<T> out);
  /// left [components, width], right [columns, width] -> sums [components, columns]
  /// sums[j, c] += the dot product of left[j] and right[c]
  void (*correlate)(Lines<const T> left, Lines<const T> right, double* sums);
  /// x [columns, width] -> out [columns, width]
  void (*square)(Lines<const T> x, T* out);
  /// weights [width], x [columns, width] -> out [columns, width], which may be x
  /// out[c] = weights x[c]
  void (*weigh)(const T* weights, Lines<const T> x, T* out);
};

// ---- lines.cpp

/// The cheap steps between the other kernels. The CPU has them only as plain loops.
template <class T>
struct LineKernels {
  /// values [count] = 0
  void (*clear)(T* values, Index count);
  /// addend [width] -> out [lines, width]: out[j] += addend
  void (*add)(const T* addend, Lines<T> out);
  /// values [count] -> out [count]: out -= values
  void (*subtract)(const T* values, Index count, T* out);
  /// weights, values [count] -> total [1]: total += their dot product, taken in f64
  void (*add_total)(const T* weights, const T* values, Index count, double* total);
  /// factors [columns], x [columns, width] -> out [columns, width]: out[c] = factors[c] x[c]
  void (*scale)(const T* factors, Lines<const T> x, T* out);
  /// weights [width], x [columns, width] -> out [columns, width]: out[c] += factor weights x[c]
  void (*add_weighed)(T factor, const T* weights, Lines<const T> x, T* out);
  /// x, other [columns, width] -> out [width]: out = sum_c x[c] other[c]
  void (*dot)(Lines<const T> x, const T* other, T* out);
  /// x [columns, width] -> out [rows, columns]: the transpose of the first `rows` entries
  void (*to_rows)(Lines<const T> x, Index rows, T* out);
};

/// The CPU's kernels, of the kind that active_kernels() names. T is float or double.
template <class T>
const EmKernels<T>& em_kernels();
template <class T>
const MomentKernels<T>& moment_kernels();
template <class T>
const ProductKernels<T>& product_kernels();
template <class T>
const LineKernels<T>& line_kernels();

/// A device's kernels, which Device::mixtures() gives. Each call only queues its work.
struct MixtureDevice {
  template <class T>
  struct Kernels {
    EmKernels<T> em;
    MomentKernels<T> moments;
    ProductKernels<T> products;
    LineKernels<T> lines;
    /// matrix [rows, columns] -> out [columns + 1, width]
    /// The transpose, with a last line of ones as the rows' weights, and padded with zeros.
    void (*to_lines)(const T* matrix, Index rows, Lines<T> out);
  };
  Kernels<float> f32;
  Kernels<double> f64;

  template <class T>
  const Kernels<T>& of() const {
    if constexpr (std::is_same_v<T, float>) {
      return f32;
    } else {
      return f64;
    }
  }
};

}  // namespace polyad
