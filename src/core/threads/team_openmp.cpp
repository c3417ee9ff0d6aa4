#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/threads/cpu_quota.hpp"
#include "core/threads/team.hpp"
#include "core/threads/team_sizer.hpp"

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

// With more threads than CPUs, the runtime stops spinning by itself.
bool may_shrink(int threads) {
  static const bool user_decides = user_controls_teams();
  static const int cpus = omp_get_num_procs();
  return !user_decides && threads <= cpus;
}

bool is_running() { return omp_in_parallel() != 0; }

void run(int threads, void (*work)(void* context, int member) noexcept, void* context) {
  // libgomp calls malloc when a thread first changes a setting, as SerialBlas does outside a team.
  // So a setting is changed now. Otherwise that malloc could fall in a warm step whose team shrank.
  constinit thread_local bool has_own_settings = false;
  if (!std::exchange(has_own_settings, true)) omp_set_num_threads(omp_get_max_threads());
#pragma omp parallel num_threads(threads)
  work(context, omp_get_thread_num());
}

}  // namespace polyad::team
