// Process-wide settings and counters. Change settings while no other Polyad call is running.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace polyad {

std::string_view version();

/// By default: OMP_NUM_THREADS if set, else the CPUs allowed by affinity and the CPU quota.
/// Results do not depend on it.
int thread_count();
/// 0 restores the default.
void set_thread_count(int count);

/// The kernel sets that this CPU can run: "reference" (plain loops), "portable", "avx2", "avx512".
std::vector<std::string> available_kernels();
/// The set in use: the environment's POLYAD_KERNELS if set, else the best tested one.
std::string_view active_kernels();
void use_kernels(std::string_view name);

/// Counters of the pool that holds tensors, graphs and scratch space.
struct MemoryUse {
  std::size_t live_bytes = 0;    ///< In use now.
  std::size_t peak_bytes = 0;    ///< The most ever in use at once.
  std::size_t cached_bytes = 0;  ///< Free, and kept for reuse.
};
MemoryUse memory_use();
/// Returns the cached bytes to the system.
void release_cached_memory();

}  // namespace polyad
