// cuBLAS, loaded only when a GPU is opened: it is hundreds of megabytes, and a program must also
// start where it is missing.
#pragma once

#include <cublas_v2.h>

#include "backend/device.hpp"

namespace polyad::cuda {

class Cublas {
 public:
  /// Throws InputError if the library is missing.
  explicit Cublas(cudaStream_t stream);
  void gemm(const ColumnGemm& product) const;

 private:
  template <class Function>
  struct Call {
    const char* name;
    Function* function = nullptr;
  };
  template <class Function>
  void find(void* library, Call<Function>& call) const;
  template <class Function, class... Arguments>
  void checked(const Call<Function>& call, Arguments... arguments) const;
  template <class T, class Single, class Batched>
  void gemm(const ColumnGemm& product, const Single& single, const Batched& batched) const;

  Call<decltype(cublasGetStatusString)> describe_{"cublasGetStatusString"};
  Call<decltype(cublasCreate_v2)> create_{"cublasCreate_v2"};
  Call<decltype(cublasSetStream_v2)> set_stream_{"cublasSetStream_v2"};
  Call<decltype(cublasSetMathMode)> set_math_mode_{"cublasSetMathMode"};
  Call<decltype(cublasSgemm_v2)> sgemm_{"cublasSgemm_v2"};
  Call<decltype(cublasDgemm_v2)> dgemm_{"cublasDgemm_v2"};
  Call<decltype(cublasSgemmStridedBatched)> batched_sgemm_{"cublasSgemmStridedBatched"};
  Call<decltype(cublasDgemmStridedBatched)> batched_dgemm_{"cublasDgemmStridedBatched"};
  cublasHandle_t handle_ = nullptr;
  cublasMath_t exact_mode_;
};

}  // namespace polyad::cuda
