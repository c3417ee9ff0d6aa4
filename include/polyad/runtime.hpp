// Process-wide settings and counters. Change settings while no other Polyad call is running.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace polyad {

std::string_view version();

/// By default: OMP_NUM_THREADS if set, else the CPUs allowed by affinity and the CPU quota.
/// Always 1 in a build without OpenMP. Fewer threads are used while other programs keep the cores
/// busy. Results do not depend on it.
int thread_count();
/// 0 restores the default.
void set_thread_count(int count);

/// The kernel sets that this CPU can run: "reference" (plain loops), then "portable", "avx2" and
/// "avx512" on x86-64, or "neon" on aarch64.
std::vector<std::string> available_kernels();
/// The set in use: the environment's POLYAD_KERNELS if set, else the best tested one.
std::string_view active_kernels();
void use_kernels(std::string_view name);

/// "cpu"; "cuda" if this build has it and a GPU can be opened; and "emulated", which runs the GPU's
/// kernels slowly on the CPU, to check them.
std::vector<std::string> available_devices();
/// Where ops run: "cpu" until use_device() is called.
std::string_view active_device();

namespace detail {
void use_hardware_device(std::string_view name);
void use_emulated_device();
}  // namespace detail

/// Runs all later ops on this device. Tensors and models are copied there as they are needed, so a
/// span from values() or mutable_values() is valid only until the next op on that tensor. Throws an
/// InputError that says what is missing.
///
/// It is inline so that, given "cpu" or "cuda" as a literal, an optimising compiler drops the first
/// branch, and a static program does not link the emulation.
[[gnu::always_inline]] inline void use_device(std::string_view name) {
  constexpr std::string_view emulated = "emulated";
  // The sizes are compared first, because g++ -Os does not inline the comparison of the texts.
  if (name.size() == emulated.size() && name == emulated) return detail::use_emulated_device();
  detail::use_hardware_device(name);
}

/// Lets a GPU round the f32 factors of matrix products and convolutions to TF32, which has 10 bits
/// of fraction instead of 23. It is off at first, whatever the environment says.
void allow_tf32(bool allowed);
bool tf32_allowed();

/// Counters of the host's pool, which holds tensors, graphs and scratch space.
struct MemoryUse {
  std::size_t live_bytes = 0;    ///< In use now.
  std::size_t peak_bytes = 0;    ///< The most ever in use at once.
  std::size_t cached_bytes = 0;  ///< Free, and kept for reuse.
  std::size_t held_bytes = 0;    ///< Live, cached and the pool's own records: what a limit bounds.
};
MemoryUse memory_use();
/// Returns the cached bytes, and those of every device that has been used, to the system.
void release_cached_memory();

/// From now on the pool holds at most this much, and a call that needs more throws std::bad_alloc.
/// 0 lifts the limit. Throws InputError if more is already in use.
void set_memory_limit(std::size_t bytes);
/// From now on the pool takes its memory from this buffer alone. An empty one returns to the heap.
/// Throws InputError while something still lives in an earlier buffer.
void set_memory_buffer(std::span<std::byte> buffer);

}  // namespace polyad
#pragma GCC visibility pop
