#include "backend/cpu/blas_buffers.hpp"

#include <cblas.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>

// OpenBLAS exports these without declaring them. They are weak, in case a build hides them.
extern "C" {
[[gnu::weak]] void* blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void* buffer);
}

namespace polyad {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{129} << 20;  // With its guard pages.
// Every build of OpenBLAS can keep track of this many, beside those of its own threads.
constexpr int most_buffers = 24;

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool has_room(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

// The OpenMP build maps a buffer for each of its threads when it loads. Polyad never uses those
// threads, so their buffers can serve its own calls at no cost in memory.
int free_idle_buffers() {
  if (openblas_get_parallel() != OPENBLAS_OPENMP) return 0;
  const int threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
  return threads - 1;
}

// Returns how many of the wanted buffers OpenBLAS now has ready.
int map_buffers(int wanted) {
  const int idle = free_idle_buffers();
  if (idle == 0 && !has_room(buffer_bytes)) throw std::bad_alloc();
  if (blas_memory_alloc == nullptr || blas_memory_free == nullptr) return std::max(idle, 1);
  // Buffers beyond the first only add speed, so they may take at most an eighth of the free memory.
  const auto is_affordable = [&](int index) {
    return index < std::max(idle, 1) || has_room(8 * buffer_bytes * (index - idle + 1));
  };
  std::array<void*, most_buffers> buffers{};
  int count = 0;
  while (count < std::min(wanted, most_buffers) && is_affordable(count)) {
    buffers.at(count++) = blas_memory_alloc(0);
  }
  std::for_each_n(buffers.begin(), count, blas_memory_free);
  return std::max(idle, count);
}

// How many calls may run at once, or 0 for any number.
int most_calls() {
  // The serial build may hand the same buffer to two threads.
  const bool is_serial = openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
  if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) return is_serial ? 1 : 0;
  return map_buffers(is_serial ? 1 : openblas_get_num_procs());
}

// Makes a thread wait while the most calls are already running.
class CallLimiter {
 public:
  void acquire() {
    if (most_calls_ == 0) return;
    std::unique_lock lock(mutex_);
    released_.wait(lock, [&] { return running_ < most_calls_; });
    ++running_;
  }

  void release() {
    if (most_calls_ == 0) return;
    const std::lock_guard lock(mutex_);
    --running_;
    released_.notify_one();
  }

 private:
  int most_calls_ = most_calls();
  int running_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
};

CallLimiter& limiter() {
  static CallLimiter shared;
  return shared;
}

}  // namespace

// The first call may change this thread's OpenMP setting, which serial_ then restores.
BufferedBlas::BufferedBlas() { limiter().acquire(); }

BufferedBlas::~BufferedBlas() { limiter().release(); }

}  // namespace polyad
