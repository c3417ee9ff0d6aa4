// With BLAS=none, this file takes the place of blas.cpp, blas_buffers.cpp and lapack.cpp.
#include "backend/cpu/blas.hpp"
#include "backend/solvers/solvers.hpp"
#include "polyad/error.hpp"

namespace polyad {

const Solvers& chosen_solvers() { return builtin::solvers; }

bool blas_is_usable() { return false; }

void blas_gemm(const Gemm& /*product*/) { throw Error("blas_gemm: this build has no BLAS"); }

void blas_column_gemm(const ColumnGemm& /*product*/) {
  throw Error("blas_column_gemm: this build has no BLAS");
}

}  // namespace polyad
