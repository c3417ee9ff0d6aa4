// Calling OpenBLAS. Polyad owns the threads: OpenBLAS's own would call malloc on every product, and
// would make the rounding depend on their number.
#pragma once

#include "backend/descriptors.hpp"

namespace polyad {

struct ColumnGemm;

/// While one lives, this thread's BLAS and LAPACK calls stay on this thread.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;

 private:
  int threads_to_restore_ = 0;
};

/// Whether matrix products should go to OpenBLAS. They should not if the build lacks it, if it is
/// not thread-safe, or if it has failed to recognise the CPU and so does not use its AVX2.
bool blas_is_usable();

/// On the calling thread. Sizes and strides must fit an int.
void blas_gemm(const Gemm& product);
/// The first product of the batch, with the arguments that cuBLAS would get.
void blas_column_gemm(const ColumnGemm& product);

}  // namespace polyad
