// The C API's settings.
#include "polyad/runtime.hpp"

#include "capi/boundary.hpp"
#include "core/threads/parallel.hpp"

using namespace polyad;
using namespace polyad::capi;

const char* polyad_version() { return POLYAD_VERSION; }

void polyad_set_stop_flag(const volatile int* flag) { set_stop_flag({flag}); }

polyad_status polyad_set_threads(int count) {
  return guarded(__func__, [&] { set_thread_count(count); });
}

polyad_status polyad_set_memory_limit(size_t bytes) {
  return guarded(__func__, [&] { set_memory_limit(bytes); });
}

polyad_status polyad_set_memory_buffer(void* buffer, size_t bytes) {
  return guarded(__func__, [&] {
    require(buffer == nullptr || bytes > 0, "the buffer is empty; pass NULL to return to the heap");
    set_memory_buffer(array(static_cast<std::byte*>(buffer), bytes, 1, "buffer"));
  });
}

void polyad_release_cached_memory() { guarded(__func__, release_cached_memory); }

polyad_status polyad_get_memory_use(polyad_memory_use* use) {
  return guarded(__func__, [&] {
    const MemoryUse now = memory_use();
    write_struct(
        {.live_bytes = now.live_bytes, .peak_bytes = now.peak_bytes, .held_bytes = now.held_bytes},
        use, "use");
  });
}
