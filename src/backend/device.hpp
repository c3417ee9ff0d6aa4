// A processor with memory of its own, such as a GPU: its memory, its transfers and its GEMM.
//
// Work is queued in one stream and runs in order. Only download() and synchronize() wait for it.
// Device pointers may be offset on the host, but only kernels and this class can read them.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "backend/descriptors.hpp"
#include "polyad/error.hpp"

namespace polyad {

class Backend;
struct MixtureDevice;

/// The arguments of cuBLAS's strided batched GEMM, whose matrices are column-major:
///   c [m, n] = op(a) [m, k] op(b) [k, n], or c += that.
/// Backend::gemm converts a row-major product to this. No two products of a batch may share
/// elements of c.
struct ColumnGemm {
  struct Operand {
    const void* data;
    Index leading;  ///< Elements between the stored columns.
    Index step;     ///< Elements between the matrices of a batch.
    bool transposed;
  };
  DType dtype;
  Index m;
  Index n;
  Index k;
  Operand a;
  Operand b;
  void* c;
  Index c_leading;
  Index c_step;
  Index count;
  bool accumulate;
  bool tf32 = false;  ///< Whether f32 factors may be rounded to TF32.
};

/// What a device has been asked to do so far.
struct DeviceCounts {
  std::atomic<Index> uploads;
  std::atomic<Index> uploaded_bytes;
  std::atomic<Index> downloads;
  std::atomic<Index> downloaded_bytes;
  std::atomic<Index> waits;        ///< Every download is one too.
  std::atomic<Index> allocations;  ///< Those that the pool could not serve from its cache.
  std::atomic<Index> launches;     ///< Kernels and products. Merged kernels count as one.
};

/// Thread-safe. A device is never destroyed, because static tensors may outlive any static of ours.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  virtual std::string_view name() const = 0;
  /// Its kernels, all of whose pointers are the device's.
  virtual const Backend& backend() const = 0;
  virtual const MixtureDevice& mixtures() const = 0;

  /// Uninitialised, and aligned to 256 bytes. Throws DeviceFull.
  virtual void* allocate(std::size_t bytes);
  /// Need not wait for queued work that uses the memory, because its next user is queued later.
  virtual void free(void* memory) noexcept;
  void release_cache();
  /// About how much more allocate() could give.
  std::size_t available_bytes();

  /// The host's memory may be changed as soon as this returns.
  void upload(const void* host, std::size_t bytes, void* memory);
  void download(const void* memory, std::size_t bytes, void* host);
  void synchronize();
  /// Every size must be positive.
  void gemm(ColumnGemm product);

  /// Must come just before a kernel is queued.
  void begin_launch();
  /// Launches one kernel that runs these records in turn. See cuda/kernels/merged.hpp.
  using MergedLaunch = void (*)(std::span<const std::byte> records);
  static constexpr std::size_t most_merged_bytes = 4000;
  /// Holds a small kernel's record back, so that it shares a launch with those that follow it. All
  /// other work first launches what is held back.
  virtual void defer(std::span<const std::byte> record, MergedLaunch launch);

  DeviceCounts& counts() { return counts_; }

  /// The most bytes that a kernel should use for an array. Tests lower it, so that small cases take
  /// the paths of large ones.
  Index scratch_limit = Index{256} << 20;

 protected:
  Device() = default;
  virtual ~Device() = default;

  /// Null if the memory is full.
  virtual void* acquire_block(std::size_t bytes) = 0;
  virtual void release_block(void* block) = 0;
  virtual std::size_t unclaimed_bytes() = 0;
  virtual void copy_in(const void* host, std::size_t bytes, void* memory) = 0;
  virtual void copy_out(const void* memory, std::size_t bytes, void* host) = 0;
  virtual void wait() = 0;
  virtual void multiply(const ColumnGemm& product) = 0;

 private:
  using Blocks = std::multimap<std::size_t, void*>;  ///< By capacity.

  Blocks::iterator grow_cache(std::size_t capacity);
  void discard_cache();
  void flush();
  void launch_deferred();

  // The devices that were ever chosen form a list, for release_cached_memory().
  friend void choose_device(Device* device);
  Device* older_ = nullptr;
  bool is_listed_ = false;

  std::mutex deferred_mutex_;
  std::array<std::byte, most_merged_bytes> deferred_{};
  std::size_t deferred_bytes_ = 0;
  MergedLaunch merged_launch_ = nullptr;

  std::mutex pool_mutex_;
  // A block's record moves between these two, so that a warm step allocates nothing on the host.
  Blocks cached_;
  std::unordered_map<void*, Blocks::node_type> blocks_;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::size_t cached_bytes_ = 0;
  DeviceCounts counts_{};
};

namespace detail {
inline std::atomic<Device*> chosen_device = nullptr;
inline thread_local bool stays_on_host = false;
}  // namespace detail

/// The one that use_device() chose, or null for the CPU.
inline Device* chosen_device() { return detail::chosen_device.load(std::memory_order_acquire); }

/// Makes this the chosen device. Null is the CPU.
void choose_device(Device* device);

/// Where this thread's ops run: on the chosen device, unless an OnHost lives. Null for the CPU.
inline Device* current_device() {
  Device* const device = chosen_device();
  return device != nullptr && !detail::stays_on_host ? device : nullptr;
}

/// While one lives, this thread's ops run on the CPU. That suits small tensors which the host reads
/// often. The other threads of a parallel_for do not inherit it.
class OnHost {
 public:
  [[nodiscard]] explicit OnHost(bool wanted = true)
      : before_(std::exchange(detail::stays_on_host, wanted || detail::stays_on_host)) {}
  ~OnHost() { detail::stays_on_host = before_; }
  OnHost(const OnHost&) = delete;
  OnHost& operator=(const OnHost&) = delete;

 private:
  bool before_;
};

/// Uninitialised pooled memory on a device, which lasts for a scope.
class DeviceBuffer {
 public:
  DeviceBuffer(Device& device, std::size_t bytes)
      : device_(device), memory_(device.allocate(bytes)) {}
  ~DeviceBuffer() { device_.free(memory_); }
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;

  template <class T>
  T* as() const {
    return static_cast<T*>(memory_);
  }

 private:
  Device& device_;
  void* memory_;
};

}  // namespace polyad
