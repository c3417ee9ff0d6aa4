#include "io/files/descriptor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "polyad/require.hpp"

namespace polyad {

std::string system_reason() { return std::generic_category().message(errno); }

void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw Error(join_text("cannot write ", name, ": ", system_reason()));
    bytes.remove_prefix(written);
  }
}

Bytes map_file(int descriptor, std::size_t size, std::string_view name) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) {
    throw Error(join_text("cannot map the ", size, " bytes of ", name, ": ", system_reason()));
  }
  return {{static_cast<const char*>(address), size},
          std::shared_ptr<void>(address, [size](void* start) { munmap(start, size); })};
}

}  // namespace polyad
