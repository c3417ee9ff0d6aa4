// Loops along a matrix's rows: those that the built-in factorisations spend their time in, and the
// one that lays a table out for the mixtures.
#pragma once

#include "backend/descriptors.hpp"

namespace polyad {

/// All run on the calling thread.
struct RowKernels {
  double (*dot)(Index count, const double* a, const double* b);
  /// sum += factor * term
  void (*add_multiple)(Index count, double* sum, double factor, const double* term);
  /// (a, b) = (cosine a + sine b, cosine b - sine a)
  void (*rotate)(Index count, double* a, double* b, double cosine, double sine);
  /// rows [count, columns] -> lines [columns, width], as (rows - centers) * (1 / scales)
  /// Returns a bound on the results' magnitudes, which is NaN if one of them is.
  double (*standardize)(Index count, Index columns, const double* rows, const double* centers,
                        const double* scales, double* lines, Index width);
};

/// Those that active_kernels() names.
const RowKernels& row_kernels();

}  // namespace polyad
