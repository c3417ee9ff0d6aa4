// Stand-ins for CUDA's runtime and cuBLAS, in the host's memory. They put off all queued work until
// the stream is waited for, which is the latest that a GPU may do it.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace mock {

struct Machine {
  int driver = CUDART_VERSION;  ///< 0 if there is none.
  int gpus = 1;
  std::string failing_call;  ///< Its next use fails.
  cudaError_t launch_failure = cudaErrorNoKernelImageForDevice;
  int waits = 0;
  int math_mode = 0;  ///< cuBLAS's latest.
};

Machine& machine();

/// What cudaLaunchKernel takes for a kernel.
using Kernel = void (*)(int argument, unsigned blocks, unsigned threads);

}  // namespace mock
