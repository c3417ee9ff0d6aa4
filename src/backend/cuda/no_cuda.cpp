// Without CUDA=1, this file takes the place of cuda_device.cpp and cublas.cpp.
#include "backend/cuda/instances.hpp"
#include "polyad/require.hpp"

namespace polyad::cuda {

Device& device() {
  reject("cannot use the cuda device: this build has no CUDA. Build Polyad with 'make CUDA=1'");
}

}  // namespace polyad::cuda
