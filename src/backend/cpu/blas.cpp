#include "backend/cpu/blas.hpp"

#include <cblas.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "backend/cpu/blas_buffers.hpp"
#include "backend/device.hpp"

// LAPACK's routines are declared by hand with int, so with 64-bit integers they would read rubbish.
static_assert(sizeof(blasint) == sizeof(int),
              "This OpenBLAS has 64-bit integers (ILP64). Polyad needs the usual one with 32-bit "
              "integers: name it in BLAS_CFLAGS and BLAS_LIBS, or make BLAS=none");

// Only OpenBLAS's OpenMP build needs these, and it brings them along. So they are weak, and OpenMP
// stays optional.
extern "C" {
[[gnu::weak]] int omp_in_parallel() noexcept;
[[gnu::weak]] int omp_get_max_threads() noexcept;
[[gnu::weak]] void omp_set_num_threads(int count) noexcept;
}

namespace polyad {
namespace {

bool blas_suits_cpu() {
#if defined(__x86_64__)
  constexpr std::array avx2_cores = {"Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids"};
  const auto is_chosen = [](const char* core) {
    return strcasecmp(core, openblas_get_corename()) == 0;
  };
  return !__builtin_cpu_supports("avx2") || std::ranges::any_of(avx2_cores, is_chosen);
#else
  return true;
#endif
}

template <class Matrix>
CBLAS_TRANSPOSE flag_of(const Matrix& view) {
  return view.transposed ? CblasTrans : CblasNoTrans;
}

blasint narrow(Index value) { return static_cast<blasint>(value); }

template <class T, class Routine>
void call_gemm(Routine routine, const Gemm& product) {
  routine(CblasRowMajor, flag_of(product.a), flag_of(product.b), narrow(product.rows),
          narrow(product.columns), narrow(product.depth), T{1},
          static_cast<const T*>(product.a.data), narrow(product.a.stride),
          static_cast<const T*>(product.b.data), narrow(product.b.stride),
          product.accumulate ? T{1} : T{0}, static_cast<T*>(product.c), narrow(product.c_stride));
}

template <class T, class Routine>
void call_gemm(Routine routine, const ColumnGemm& product) {
  routine(CblasColMajor, flag_of(product.a), flag_of(product.b), narrow(product.m),
          narrow(product.n), narrow(product.k), T{1}, static_cast<const T*>(product.a.data),
          narrow(product.a.leading), static_cast<const T*>(product.b.data),
          narrow(product.b.leading), product.accumulate ? T{1} : T{0}, static_cast<T*>(product.c),
          narrow(product.c_leading));
}

template <class Product>
void serial_gemm(const Product& product) {
  const BufferedBlas blas;
  if (product.dtype == DType::f32) {
    call_gemm<float>(cblas_sgemm, product);
  } else {
    call_gemm<double>(cblas_dgemm, product);
  }
}

}  // namespace

// The OpenMP build follows the calling thread's OpenMP setting. The pthread build has only a
// process-wide one, which is set once.
SerialBlas::SerialBlas() {
  static const bool follows_openmp = [] {
    if (openblas_get_parallel() == OPENBLAS_THREAD) openblas_set_num_threads(1);
    return openblas_get_parallel() == OPENBLAS_OPENMP && omp_set_num_threads != nullptr;
  }();
  if (follows_openmp && omp_in_parallel() == 0) {
    threads_to_restore_ = omp_get_max_threads();
    omp_set_num_threads(1);
  }
}

SerialBlas::~SerialBlas() {
  if (threads_to_restore_ > 0) omp_set_num_threads(threads_to_restore_);
}

bool blas_is_usable() {
  static const bool usable = blas_suits_cpu() && openblas_get_parallel() != OPENBLAS_SEQUENTIAL;
  return usable;
}

void blas_gemm(const Gemm& product) { serial_gemm(product); }
void blas_column_gemm(const ColumnGemm& product) { serial_gemm(product); }

}  // namespace polyad
