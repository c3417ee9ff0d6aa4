#include "support/allocations.hpp"

#include <atomic>
#include <cerrno>

#ifdef POLYAD_COUNTS_ALLOCATIONS

namespace {
std::atomic<long> allocations = 0;
}

long polyad::testing::allocation_count() { return allocations; }

// Defining these replaces the C library's for the whole process, OpenMP and OpenBLAS included.
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* memory, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t nmemb, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(nmemb, size);
}
void* realloc(void* ptr, std::size_t size) noexcept {
  return ++allocations, __libc_realloc(ptr, size);
}
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}
int posix_memalign(void** memptr, std::size_t alignment, std::size_t size) noexcept {
  *memptr = memalign(alignment, size);
  return *memptr != nullptr ? 0 : ENOMEM;
}
}

#endif
