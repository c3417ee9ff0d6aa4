#include "core/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "core/region.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

constexpr std::size_t alignment = Region::unit;

// The header of an allocation, stored just before the memory that the caller gets.
struct alignas(alignment) Block {
  Block* next_free;
  std::size_t size_class;
  std::size_t capacity;

  std::size_t footprint() const {
    return sizeof(Block) + (capacity + alignment - 1) / alignment * alignment;
  }
};

// Capacities rise in eighths of a power of two, so at most 12.5% of a block is wasted.
constexpr std::size_t classes_per_doubling = 8;

Block describe(std::size_t bytes) {
  const std::size_t last = std::max(bytes, alignment) - 1;
  const auto shift = static_cast<std::size_t>(std::bit_width(last / classes_per_doubling)) - 1;
  const std::size_t steps = last >> shift;
  return {nullptr, shift * classes_per_doubling + steps, (steps + 1) << shift};
}

// Kernels stride through large buffers, and with 4 KiB pages they would wait on the TLB.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr) {
    madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

// Keeps its message in place, because the heap may be full when it is thrown.
class PoolFull : public std::bad_alloc {
 public:
  PoolFull(const char* bound, std::size_t size, std::size_t used, std::size_t wanted) {
    std::snprintf(
        message_.data(), message_.size(),
        "the memory %s of %zu bytes is too small: %zu are in use, and %zu more are needed", bound,
        size, used, wanted);
  }
  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 160> message_;
};

class Pool {
 public:
  Block* take(std::size_t bytes) {
    const Block wanted = describe(bytes);
    const std::lock_guard lock(mutex_);
    Block* block = free_lists_[wanted.size_class];
    if (block != nullptr) {
      free_lists_[wanted.size_class] = block->next_free;
      use_.cached_bytes -= block->capacity;
    } else {
      block = acquire(wanted, bytes);
    }
    use_.live_bytes += block->capacity;
    use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
    return block;
  }

  void give_back(Block* block) {
    const std::lock_guard lock(mutex_);
    use_.live_bytes -= block->capacity;
    // Once the caller has given a buffer, earlier blocks from the heap are freed and not cached.
    if (!keeps_blocks || (has_buffer() && !buffer_.contains(block))) return discard(block);
    use_.cached_bytes += block->capacity;
    block->next_free = free_lists_[block->size_class];
    free_lists_[block->size_class] = block;
  }

  MemoryUse use() {
    const std::lock_guard lock(mutex_);
    return use_;
  }

  std::size_t capacity() {
    const std::lock_guard lock(mutex_);
    return has_buffer() ? std::min(limit_, buffer_.size()) : limit_;
  }

  void release() {
    const std::lock_guard lock(mutex_);
    discard_cache();
  }

  void set_limit(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (use_.held_bytes > bytes) discard_cache();
    require(use_.held_bytes <= bytes, "cannot limit the memory to ", bytes, " bytes, because ",
            use_.held_bytes, " are in use");
    limit_ = bytes;
  }

  void set_buffer(std::span<std::byte> memory) {
    constexpr std::size_t least_bytes = 4 * alignment;
    require(memory.empty() || memory.size() >= least_bytes, "a memory buffer of ", memory.size(),
            " bytes is too small to hold anything");
    const std::lock_guard lock(mutex_);
    discard_cache();
    require(!has_buffer() || buffer_.is_unused(),
            "the memory buffer is still in use: free every model and tensor in it first");
    buffer_ = Region(memory);
  }

 private:
#ifdef POLYAD_ADDRESS_SANITIZER
  // Reuse and rounding up would hide stale pointers and overruns from the sanitizer.
  static constexpr bool keeps_blocks = false;
#else
  static constexpr bool keeps_blocks = true;
#endif

  bool has_buffer() const { return buffer_.size() > 0; }

  Block* acquire(const Block& wanted, std::size_t bytes) {
    // A program whose sizes keep changing must not hoard a block of each.
    constexpr std::size_t allowance = std::size_t{64} << 20;
    if (use_.cached_bytes > 3 * use_.peak_bytes + allowance) discard_cache();
    void* memory = find_room(wanted, bytes);
    if (memory == nullptr) {
      discard_cache();
      memory = find_room(wanted, bytes);
    }
    if (memory == nullptr) fail(wanted.footprint());
    use_.held_bytes += wanted.footprint();
    return new (memory) Block(wanted);
  }

  void* find_room(const Block& wanted, std::size_t bytes) {
    if (wanted.footprint() > limit_ - use_.held_bytes) return nullptr;
    if (has_buffer()) return buffer_.take(wanted.footprint());
    const std::size_t size = keeps_blocks ? wanted.footprint() : sizeof(Block) + bytes;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, size) != 0) return nullptr;
    prefer_huge_pages(memory, size);
    return memory;
  }

  [[noreturn]] void fail(std::size_t bytes) const {
    if (bytes > limit_ - use_.held_bytes) throw PoolFull("limit", limit_, use_.held_bytes, bytes);
    if (has_buffer()) throw PoolFull("buffer", buffer_.size(), use_.held_bytes, bytes);
    throw std::bad_alloc();
  }

  void discard(Block* block) {
    use_.held_bytes -= block->footprint();
    if (buffer_.contains(block)) return buffer_.give_back(block, block->footprint());
    std::free(block);
  }

  void discard_cache() {
    for (Block*& list : free_lists_) {
      while (list != nullptr) discard(std::exchange(list, list->next_free));
    }
    use_.cached_bytes = 0;
  }

  std::mutex mutex_;
  std::array<Block*, 64 * classes_per_doubling> free_lists_{};
  MemoryUse use_;
  std::size_t limit_ = SIZE_MAX;
  Region buffer_;
};

// Never destroyed, because a program's static tensors may outlive any static of ours.
Pool& pool() {
  static Pool* const instance = new Pool;
  return *instance;
}

}  // namespace

void* pool_allocate(std::size_t bytes) {
  if (bytes > SIZE_MAX / 4) throw std::bad_alloc();
  void* const memory = pool().take(bytes) + 1;
  count_allocation(bytes);
  return memory;
}

void pool_free(void* memory) noexcept {
  if (memory != nullptr) pool().give_back(static_cast<Block*>(memory) - 1);
}

std::size_t pool_capacity() { return pool().capacity(); }

Buffer::Buffer(std::size_t bytes) : memory_(pool_allocate(bytes)) {}
Buffer::~Buffer() { pool_free(memory_); }

MemoryUse memory_use() { return pool().use(); }

void (*release_device_cache)() = nullptr;

void release_cached_memory() {
  pool().release();
  if (release_device_cache != nullptr) release_device_cache();
}

void set_memory_limit(std::size_t bytes) { pool().set_limit(bytes == 0 ? SIZE_MAX : bytes); }
void set_memory_buffer(std::span<std::byte> buffer) { pool().set_buffer(buffer); }

}  // namespace polyad
