// What all devices share: the memory pool, the order of work, the counts, and a product's checks.
#include "backend/device.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

// Capacities rise in eighths of a power of two, as in the host's pool.
std::size_t capacity_for(std::size_t bytes) {
  const std::size_t unit = std::max<std::size_t>(512, std::bit_floor(bytes) / 8);
  return std::max(unit, (bytes + unit - 1) / unit * unit);
}

std::size_t mebibytes(std::size_t bytes) { return (bytes >> 20) + (bytes % (1 << 20) > 0 ? 1 : 0); }

std::atomic<Device*> newest_device = nullptr;
std::atomic<bool> is_tf32_allowed = false;

}  // namespace

void allow_tf32(bool allowed) { is_tf32_allowed = allowed; }
bool tf32_allowed() { return is_tf32_allowed; }

std::string_view active_device() {
  const Device* const device = chosen_device();
  return device != nullptr ? device->name() : "cpu";
}

// A device that fails to open is never chosen, and so never joins the list.
void choose_device(Device* device) {
  detail::chosen_device = device;
  if (device == nullptr || std::exchange(device->is_listed_, true)) return;
  device->older_ = newest_device.exchange(device);
  release_device_cache = [] {
    for (Device* each = newest_device; each != nullptr; each = each->older_) each->release_cache();
  };
}

void* Device::allocate(std::size_t bytes) {
  const std::size_t capacity = capacity_for(std::min(bytes, SIZE_MAX / 4));
  const std::lock_guard lock(pool_mutex_);
  auto cached = cached_.find(capacity);
  if (cached == cached_.end()) cached = grow_cache(capacity);
  void* const memory = cached->second;
  auto& record = blocks_[memory];
  record = cached_.extract(cached);
  cached_bytes_ -= capacity;
  live_bytes_ += capacity;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  count_allocation(bytes);
  return memory;
}

void Device::free(void* memory) noexcept {
  const std::lock_guard lock(pool_mutex_);
  auto& record = blocks_.find(memory)->second;
  live_bytes_ -= record.key();
  cached_bytes_ += record.key();
  cached_.insert(std::move(record));
}

Device::Blocks::iterator Device::grow_cache(std::size_t capacity) {
  // A program whose sizes keep changing must not hoard a block of each.
  constexpr std::size_t allowance = std::size_t{64} << 20;
  if (cached_bytes_ > 3 * peak_bytes_ + allowance) discard_cache();
  void* block = acquire_block(capacity);
  if (block == nullptr) {
    discard_cache();
    block = acquire_block(capacity);
  }
  if (block == nullptr) {
    throw DeviceFull(join_text("the ", name(), " device is out of memory: ", mebibytes(capacity),
                               " MiB more are needed, ", mebibytes(live_bytes_),
                               " are in use by this process, and ", unclaimed_bytes() >> 20,
                               " are free"));
  }
  ++counts_.allocations;
  cached_bytes_ += capacity;
  return cached_.emplace(capacity, block);
}

void Device::discard_cache() {
  if (cached_.empty()) return;
  synchronize();  // Queued work may still use these blocks.
  while (!cached_.empty()) {
    const auto record = cached_.extract(cached_.begin());
    cached_bytes_ -= record.key();
    blocks_.erase(record.mapped());
    release_block(record.mapped());
  }
}

void Device::release_cache() {
  const std::lock_guard lock(pool_mutex_);
  discard_cache();
}

std::size_t Device::available_bytes() {
  const std::lock_guard lock(pool_mutex_);
  return unclaimed_bytes() + cached_bytes_;
}

void Device::upload(const void* host, std::size_t bytes, void* memory) {
  if (bytes == 0) return;
  ++counts_.uploads;
  counts_.uploaded_bytes += static_cast<Index>(bytes);
  flush();
  copy_in(host, bytes, memory);
}

void Device::download(const void* memory, std::size_t bytes, void* host) {
  if (bytes == 0) return;
  ++counts_.downloads;
  ++counts_.waits;
  counts_.downloaded_bytes += static_cast<Index>(bytes);
  flush();
  copy_out(memory, bytes, host);
}

void Device::synchronize() {
  ++counts_.waits;
  flush();
  wait();
}

void Device::gemm(ColumnGemm product) {
  const Index largest = std::max({product.m, product.n, product.k, product.a.leading,
                                  product.b.leading, product.c_leading, product.count});
  require(largest <= INT_MAX, "a matrix product on the ", name(), " device has an extent of ",
          largest, ", but may have at most ", INT_MAX);
  product.tf32 = tf32_allowed();
  begin_launch();
  multiply(product);
}

void Device::begin_launch() {
  flush();
  ++counts_.launches;
}

void Device::defer(std::span<const std::byte> record, MergedLaunch launch) {
  const std::lock_guard lock(deferred_mutex_);
  if (deferred_bytes_ + record.size() > deferred_.size()) launch_deferred();
  if (deferred_bytes_ == 0) ++counts_.launches;
  std::ranges::copy(record, deferred_.begin() + deferred_bytes_);
  deferred_bytes_ += record.size();
  merged_launch_ = launch;
}

void Device::flush() {
  const std::lock_guard lock(deferred_mutex_);
  launch_deferred();
}

void Device::launch_deferred() {
  if (deferred_bytes_ > 0) merged_launch_({deferred_.data(), std::exchange(deferred_bytes_, 0)});
}

}  // namespace polyad
