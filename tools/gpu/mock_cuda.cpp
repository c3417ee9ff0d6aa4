#include "mock_cuda.hpp"

#include <cublas_v2.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

mock::Machine& mock::machine() {
  static Machine only;
  return only;
}

struct CUstream_st {
  std::vector<std::function<void()>> queue;
};

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

constexpr std::size_t memory_bytes = std::size_t{1} << 30;

// As if each thread began with another GPU.
thread_local bool has_selected = false;

bool fails(const char* call) {
  if (mock::machine().failing_call != call) return false;
  mock::machine().failing_call.clear();
  return true;
}

cudaError_t status_of(const char* call) { return fails(call) ? cudaErrorUnknown : cudaSuccess; }

cublasStatus_t cublas_status_of(const char* call) {
  return fails(call) ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t gemm(const char* call, cublasHandle_t handle, cublasOperation_t op_a,
                    cublasOperation_t op_b, int m, int n, int k, T alpha, const T* a, int lda,
                    long long a_step, const T* b, int ldb, long long b_step, T beta, T* c, int ldc,
                    long long c_step, int count) {
  if (lda < (op_a == CUBLAS_OP_N ? m : k) || ldb < (op_b == CUBLAS_OP_N ? k : n) || ldc < m)
    return CUBLAS_STATUS_INVALID_VALUE;
  if (!has_selected) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (fails(call)) return CUBLAS_STATUS_INTERNAL_ERROR;
  handle->stream->queue.emplace_back([=] {
    for (int i = 0; i < count * m * n; ++i) {
      const int item = i / (m * n), row = i / n % m, column = i % n;
      T sum = 0;
      for (int j = 0; j < k; ++j) {
        sum += a[item * a_step + (op_a == CUBLAS_OP_N ? row + j * lda : j + row * lda)] *
               b[item * b_step + (op_b == CUBLAS_OP_N ? j + column * ldb : column + j * ldb)];
      }
      T& result = c[item * c_step + row + static_cast<long long>(column) * ldc];
      result = alpha * sum + (beta == 0 ? 0 : beta * result);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t /*status*/) { return "as planned"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = mock::machine().driver;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (mock::machine().driver < CUDART_VERSION) return cudaErrorInsufficientDriver;
  *count = mock::machine().gpus;
  return *count == 0 ? cudaErrorNoDevice : status_of(__func__);
}

cudaError_t cudaSetDevice(int device) {
  has_selected = device == 0;
  return status_of(__func__);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return status_of(__func__);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  ++mock::machine().waits;
  for (const auto& work : std::exchange(stream->queue, {})) work();
  return status_of(__func__);
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  *memory = std::malloc(bytes);
  return status_of(__func__);
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (!has_selected) return cudaErrorInvalidDevice;
  if (bytes > memory_bytes) return cudaErrorMemoryAllocation;
  *memory = std::malloc(bytes);
  return status_of(__func__);
}

cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return status_of(__func__);
}

cudaError_t cudaMemGetInfo(std::size_t* unclaimed, std::size_t* total) {
  if (!has_selected) return cudaErrorInvalidDevice;
  *unclaimed = memory_bytes;
  *total = 2 * memory_bytes;
  return status_of(__func__);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  if (fails(__func__)) return cudaErrorUnknown;
  stream->queue.emplace_back([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t stream) {
  if (!has_selected) return cudaErrorInvalidResourceHandle;
  if (fails(__func__)) return mock::machine().launch_failure;
  stream->queue.emplace_back([=, argument = *static_cast<int*>(arguments[0])] {
    reinterpret_cast<mock::Kernel>(const_cast<void*>(kernel))(argument, grid.x, block.x);
  });
  return cudaSuccess;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "as planned"; }

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return cublas_status_of(__func__);
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return cublas_status_of(__func__);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  mock::machine().math_mode = mode;
  return cublas_status_of(__func__);
}

#define DEFINE_GEMMS(T, single, batched)                                                         \
  cublasStatus_t single(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,   \
                        int m, int n, int k, const T* alpha, const T* a, int lda, const T* b,    \
                        int ldb, const T* beta, T* c, int ldc) {                                 \
    return gemm(__func__, handle, op_a, op_b, m, n, k, *alpha, a, lda, 0, b, ldb, 0, *beta, c,   \
                ldc, 0, 1);                                                                      \
  }                                                                                              \
  cublasStatus_t batched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,  \
                         int m, int n, int k, const T* alpha, const T* a, int lda,               \
                         long long a_step, const T* b, int ldb, long long b_step, const T* beta, \
                         T* c, int ldc, long long c_step, int count) {                           \
    return gemm(__func__, handle, op_a, op_b, m, n, k, *alpha, a, lda, a_step, b, ldb, b_step,   \
                *beta, c, ldc, c_step, count);                                                   \
  }
DEFINE_GEMMS(float, cublasSgemm_v2, cublasSgemmStridedBatched)
DEFINE_GEMMS(double, cublasDgemm_v2, cublasDgemmStridedBatched)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
