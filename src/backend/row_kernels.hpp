// The loops along a matrix's rows that the built-in factorisations spend their time in.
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
};

/// Those that active_kernels() names.
const RowKernels& row_kernels();

}  // namespace polyad
