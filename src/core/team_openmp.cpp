#include <omp.h>

#include <algorithm>
#include <cstdlib>

#include "core/cpu_quota.hpp"
#include "core/team.hpp"

namespace polyad::team {
namespace {

int default_size() {
  const int allowed = std::min(omp_get_max_threads(), most_threads);
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return allowed;
  return std::min(allowed, cpu_quota().value_or(allowed));
}

}  // namespace

int size(int wanted) {
  static const int by_default = default_size();
  return wanted > 0 ? wanted : by_default;
}

bool is_running() { return omp_in_parallel() != 0; }

void run(int threads, void (*work)(void* context, int member) noexcept, void* context) {
#pragma omp parallel num_threads(threads)
  work(context, omp_get_thread_num());
}

}  // namespace polyad::team
