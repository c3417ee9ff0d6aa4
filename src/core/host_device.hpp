// Marks for code that nvcc also compiles for a GPU. To any other compiler they mean nothing.
#pragma once

#ifdef __CUDACC__
/// A kernel's body, or a function that only kernels call.
#define POLYAD_KERNEL __device__
/// A function that both kernels and the host call.
#define POLYAD_HOST_DEVICE __host__ __device__
/// Before a short loop in a kernel, whose arrays must end up in registers.
#define POLYAD_KERNEL_UNROLL _Pragma("unroll")
#else
#define POLYAD_KERNEL
#define POLYAD_HOST_DEVICE
#define POLYAD_KERNEL_UNROLL
#endif
