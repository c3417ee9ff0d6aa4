// Dividing a machine's cores among the ranks that run on it.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/threads/cpu_quota.hpp"
#include "polyad/runtime.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

// Where a rank runs, and which cores it may use there.
struct Placement {
  char machine[256] = "";
  cpu_set_t cores{};
};

Placement own_placement() {
  Placement own;
  gethostname(own.machine, sizeof own.machine - 1);
  if (sched_getaffinity(0, sizeof own.cores, &own.cores) != 0) {
    std::memset(&own.cores, 0xFF, sizeof own.cores);
  }
  return own;
}

}  // namespace

int Ranks::fair_thread_count() const {
  if (size_ == 1) return 0;
  const Placement own = own_placement();
  int ranks_on_machine = 0, ranks_on_own_cores = 0;
  for (Placement& other : concatenated(*this, std::vector{own})) {
    if (std::string_view(other.machine) != own.machine) continue;
    CPU_AND(&other.cores, &other.cores, &own.cores);
    ++ranks_on_machine;
    if (CPU_COUNT(&other.cores) > 0) ++ranks_on_own_cores;
  }
  // This comes after the collective call, because the variable may be set for only some ranks.
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return 0;
  int threads = std::min(thread_count(), CPU_COUNT(&own.cores) / ranks_on_own_cores);
  if (const auto quota = cpu_quota()) threads = std::min(threads, *quota / ranks_on_machine);
  return std::max(threads, 1);
}

}  // namespace polyad
