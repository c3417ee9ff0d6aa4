// The innermost matrix product, for blocks that are already in cache. It copies nothing, so a
// kernel that makes its own operands pays for no packing.
#pragma once

#include "backend/cpu/simd/vector.hpp"

namespace polyad::POLYAD_ISA {

/// Columns are worked on in panels of two vectors.
template <class T>
inline constexpr Index panel_width = 2 * lanes<T>;

/// Rows are worked on in groups of at most this many.
inline constexpr Index group_rows = 6;

/// c [rows, columns] = a [rows, depth] b [depth, columns], or c += that.
/// It is fastest when `columns` is a multiple of the lanes, and a panel of b fits the L1 cache.
template <class T>
struct Product {
  Index rows;
  Index columns;
  Index depth;
  const T* a;  ///< a[row * a_row_step + k * a_depth_step], so it may be transposed.
  Index a_row_step;
  Index a_depth_step;
  const T* b;  ///< b[k * b_step + column] within a panel.
  Index b_step;
  T* c;  ///< c[row * c_step + column]
  Index c_step;
  bool accumulate = false;
  Index b_panel_step = panel_width<T>;  ///< From one panel to the next. The default is row-major.
  /// If b is a run of packed panels, the distance in elements from a panel to the one that is used
  /// next. That one is then fetched from the outer caches while this one is in use.
  Index b_lookahead = 0;
};

/// On the calling thread. Each element's terms are added in order of depth.
void multiply(const Product<float>& product);
void multiply(const Product<double>& product);

/// to[column * to_step + row] = from[row * from_step + column]
void transpose(const float* from, Index from_step, Index rows, Index columns, float* to,
               Index to_step);
void transpose(const double* from, Index from_step, Index rows, Index columns, double* to,
               Index to_step);

}  // namespace polyad::POLYAD_ISA
