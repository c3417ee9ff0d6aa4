// How a kernel is launched on a GPU. launch.hpp includes this under nvcc.
#pragma once

#include "backend/cuda/instances.hpp"

#define POLYAD_INSTANCE cuda

namespace polyad::cuda {

inline constexpr Index scratch_limit = Index{256} << 20;
inline constexpr unsigned threads_per_block = 256;

// As a grid constant, the body is not copied to each thread even if it indexes its own arrays.
template <class Body>
__global__ void __launch_bounds__(threads_per_block)
    run_body(Index count, const __grid_constant__ Body body) {
  const Index i = Index{blockIdx.x} * threads_per_block + threadIdx.x;
  if (i < count) body(i);
}

// A grid has up to 2^31 - 1 blocks, which is more threads than any GPU has elements.
template <class Body>
void launch(Index count, Body body) {
  if (count <= 0) return;
  const auto blocks = static_cast<unsigned>((count - 1) / threads_per_block + 1);
  void* arguments[] = {&count, &body};
  launch_kernel(reinterpret_cast<const void*>(&run_body<Body>), blocks, threads_per_block,
                arguments);
}

template <class T>
__device__ T element_at(const T* address) {
  return *address;
}
template <class T>
__device__ T& element_at(T* address) {
  return *address;
}

}  // namespace polyad::cuda
