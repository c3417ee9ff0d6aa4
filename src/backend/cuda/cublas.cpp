#include "backend/cuda/cublas.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "polyad/require.hpp"

namespace polyad::cuda {
namespace {

// Looks where the loader does, and then in the toolkit that built this.
void* open_library() {
  const std::string name = join_text("libcublas.so.", CUBLAS_VER_MAJOR);
  if (void* const library = dlopen(name.c_str(), RTLD_NOW)) return library;
  const std::string reason = dlerror();
  if (void* const library = dlopen((POLYAD_CUDA_LIBRARIES "/" + name).c_str(), RTLD_NOW))
    return library;
  reject("cannot use the cuda device: cuBLAS is missing (", reason, "). Install cuBLAS ",
         CUBLAS_VER_MAJOR, ", or add its folder to LD_LIBRARY_PATH");
}

// The default mode keeps every bit of an f32, unless this variable says otherwise. The pedantic one
// ignores the variable, but also rules out some fast kernels.
cublasMath_t exact_mode() {
  return std::getenv("NVIDIA_TF32_OVERRIDE") != nullptr ? CUBLAS_PEDANTIC_MATH
                                                        : CUBLAS_DEFAULT_MATH;
}

}  // namespace

template <class Function>
void Cublas::find(void* library, Call<Function>& call) const {
  call.function = reinterpret_cast<Function*>(dlsym(library, call.name));
  require(call.function != nullptr, "cannot use the cuda device: this cuBLAS has no ", call.name);
}

template <class Function, class... Arguments>
void Cublas::checked(const Call<Function>& call, Arguments... arguments) const {
  const cublasStatus_t status = call.function(arguments...);
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = join_text(call.name, " failed: ", describe_.function(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw DeviceFull(message);
  throw Error(message);
}

Cublas::Cublas(cudaStream_t stream) : exact_mode_(exact_mode()) {
  void* const library = open_library();
  [&](auto&... calls) { (find(library, calls), ...); }(describe_, create_, set_stream_,
                                                       set_math_mode_, sgemm_, dgemm_,
                                                       batched_sgemm_, batched_dgemm_);
  checked(create_, &handle_);
  checked(set_stream_, handle_, stream);
}

// By default cuBLAS reads alpha and beta on the host, before it returns. With a beta of 0, c need
// not hold valid numbers.
template <class T, class Single, class Batched>
void Cublas::gemm(const ColumnGemm& product, const Single& single, const Batched& batched) const {
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const T alpha = 1;
  const T beta = product.accumulate ? 1 : 0;
  const cublasOperation_t op_a = product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t op_b = product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int m = narrow(product.m), n = narrow(product.n), k = narrow(product.k);
  const auto* const a = static_cast<const T*>(product.a.data);
  const auto* const b = static_cast<const T*>(product.b.data);
  auto* const c = static_cast<T*>(product.c);
  const int lda = narrow(product.a.leading), ldb = narrow(product.b.leading);
  const int ldc = narrow(product.c_leading);
  if (product.count == 1) {
    checked(single, handle_, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc);
  } else {
    checked(batched, handle_, op_a, op_b, m, n, k, &alpha, a, lda, product.a.step, b, ldb,
            product.b.step, &beta, c, ldc, product.c_step, narrow(product.count));
  }
}

void Cublas::gemm(const ColumnGemm& product) const {
  if (product.dtype == DType::f32) {
    checked(set_math_mode_, handle_, product.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : exact_mode_);
    gemm<float>(product, sgemm_, batched_sgemm_);
  } else {
    checked(set_math_mode_, handle_, CUBLAS_DEFAULT_MATH);
    gemm<double>(product, dgemm_, batched_dgemm_);
  }
}

}  // namespace polyad::cuda
