// How a kernel is launched on a GPU. launch.hpp includes this under nvcc.
#pragma once

#include "backend/cuda/instances.hpp"

#define POLYAD_INSTANCE cuda

namespace polyad::cuda {

inline constexpr int threads_per_block = 256;
inline constexpr int threads_in_turn = 1024;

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
  device().begin_launch();
  launch_kernel(reinterpret_cast<const void*>(&run_body<Body>), blocks, threads_per_block,
                arguments);
}

template <class Shared>
struct Block {
  Index number;
  Shared* shared;

  template <class Phase>
  __device__ void each_thread(const Phase& phase) const {
    phase(static_cast<int>(threadIdx.x));
    __syncthreads();
  }
};

template <class Shared, class Body>
__global__ void __launch_bounds__(threads_per_block) run_block(const __grid_constant__ Body body) {
  __shared__ Shared shared[threads_per_block];
  body(Block<Shared>{blockIdx.x, shared});
}

template <class Shared, class Body>
void launch_blocks(Index count, Body body) {
  if (count <= 0) return;
  void* arguments[] = {&body};
  device().begin_launch();
  launch_kernel(reinterpret_cast<const void*>(&run_block<Shared, Body>),
                static_cast<unsigned>(count), threads_per_block, arguments);
}

template <class Program>
__global__ void __launch_bounds__(threads_in_turn)
    run_in_turn(const __grid_constant__ Program program) {
  program.for_each([](int count, const auto& body) {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += threads_in_turn) body(i);
    __syncthreads();
  });
}

template <class Program>
void launch_in_turn(Program program) {
  void* arguments[] = {&program};
  launch_kernel(reinterpret_cast<const void*>(&run_in_turn<Program>), 1, threads_in_turn,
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
