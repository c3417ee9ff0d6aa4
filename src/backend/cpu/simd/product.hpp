// The innermost matrix product, for blocks that are already in cache. It reads them where
// they are, so a kernel that makes its own operands pays for no packing.
#pragma once

#include "backend/cpu/simd/vector.hpp"

namespace polyad::POLYAD_ISA {

/// Columns are worked on in panels of two vectors.
template <class T>
inline constexpr Index panel_width = 2 * lanes<T>;

/// Longer products are summed in blocks of this depth. It is the same for every layout, which then
/// makes no difference to the rounding.
template <class T>
inline constexpr Index block_depth = 1024 / sizeof(T);

/// Rows are worked on in groups of this many, or of twice as many where the registers suffice.
inline constexpr Index group_rows = 6;

/// Memory that the caller will need next. Products of blocks in cache leave the memory bus idle, so
/// they prefetch this a little at a time. The addresses need not be valid.
class Upcoming {
 public:
  template <class T>
  POLYAD_INLINE void add(const T* array, Index first, Index count) {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(array) + first * sizeof(T);
    ranges_[added_++] = {start, start + count * sizeof(T)};
  }

  POLYAD_INLINE void fetch(Index lines) {
    for (; current_ < added_ && lines > 0; --lines) {
      Range& range = ranges_[current_];
      __builtin_prefetch(reinterpret_cast<const void*>(range.next), 0, 2);
      range.next += 64;
      if (range.next >= range.end) ++current_;
    }
  }

 private:
  struct Range {
    std::uintptr_t next, end;
  };
  Range ranges_[4] = {};
  int added_ = 0;
  int current_ = 0;
};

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
  Upcoming* upcoming = nullptr;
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
