// Counting the calls of malloc and its relatives.
#pragma once

#include <cstdlib>

#include "core/pool.hpp"

// The sanitizers bring their own malloc.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define POLYAD_THREAD_SANITIZER
#endif
#endif
#if defined(__GLIBC__) && !defined(POLYAD_ADDRESS_SANITIZER) && \
    !defined(POLYAD_THREAD_SANITIZER) && !defined(__SANITIZE_THREAD__)
#define POLYAD_COUNTS_ALLOCATIONS

namespace polyad::testing {

long allocation_count();

/// On any thread, while `work` runs.
template <class Work>
long allocations_in(const Work& work) {
  const long before = allocation_count();
  work();
  return allocation_count() - before;
}

}  // namespace polyad::testing

#endif
