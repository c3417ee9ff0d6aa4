#include "core/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>

#include "polyad/runtime.hpp"

namespace polyad {
namespace {

constexpr std::size_t alignment = 64;

// Stands just before the memory that it describes.
struct alignas(alignment) Block {
  Block* next_free;
  std::size_t size_class;
  std::size_t capacity;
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
      block =
          new (from_system(sizeof(Block) + (keeps_blocks ? wanted.capacity : bytes))) Block(wanted);
    }
    use_.live_bytes += block->capacity;
    use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
    return block;
  }

  void give_back(Block* block) {
    const std::lock_guard lock(mutex_);
    use_.live_bytes -= block->capacity;
    if (!keeps_blocks) return std::free(block);
    use_.cached_bytes += block->capacity;
    block->next_free = free_lists_[block->size_class];
    free_lists_[block->size_class] = block;
  }

  MemoryUse use() {
    const std::lock_guard lock(mutex_);
    return use_;
  }

  void release() {
    const std::lock_guard lock(mutex_);
    free_cached_blocks();
  }

 private:
#ifdef POLYAD_ADDRESS_SANITIZER
  // Reuse and rounding up would hide stale pointers and overruns from the sanitizer.
  static constexpr bool keeps_blocks = false;
#else
  static constexpr bool keeps_blocks = true;
#endif

  void* from_system(std::size_t bytes) {
    // A program whose sizes keep changing must not hoard a block of each.
    constexpr std::size_t allowance = std::size_t{64} << 20;
    if (use_.cached_bytes > 3 * use_.peak_bytes + allowance) free_cached_blocks();
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes) != 0) {
      free_cached_blocks();
      if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
    }
    prefer_huge_pages(memory, bytes);
    return memory;
  }

  void free_cached_blocks() {
    for (Block*& list : free_lists_) {
      while (list != nullptr) {
        Block* const block = list;
        list = block->next_free;
        std::free(block);
      }
    }
    use_.cached_bytes = 0;
  }

  std::mutex mutex_;
  std::array<Block*, 64 * classes_per_doubling> free_lists_{};
  MemoryUse use_;
};

// Never destroyed, because a program's static tensors may outlive any static of ours.
Pool& pool() {
  static Pool* const instance = new Pool;
  return *instance;
}

}  // namespace

void* pool_allocate(std::size_t bytes) {
  if (bytes > SIZE_MAX / 4) throw std::bad_alloc();
  return pool().take(bytes) + 1;
}

void pool_free(void* memory) noexcept {
  if (memory != nullptr) pool().give_back(static_cast<Block*>(memory) - 1);
}

Buffer::Buffer(std::size_t bytes) : memory_(pool_allocate(bytes)) {}
Buffer::~Buffer() { pool_free(memory_); }

MemoryUse memory_use() { return pool().use(); }
void release_cached_memory() { pool().release(); }

}  // namespace polyad
