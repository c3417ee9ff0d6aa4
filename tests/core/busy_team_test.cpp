// parallel_for when a member of its team keeps the others waiting.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "backend/kernels.hpp"
#include "core/threads/parallel.hpp"
#include "core/threads/team.hpp"
#include "core/threads/team_sizer.hpp"
#include "support/allocations.hpp"
#include "support/public_data.hpp"

namespace polyad::testing {
namespace {

using namespace std::chrono_literals;

// One member sleeps in each loop. Returns whether the calling thread came to work alone.
bool stall_until_alone() {
  bool is_alone = false;
  for (int round = 0; round < 500 && !is_alone; ++round) {
    parallel_for(2, [&](std::int64_t task, int /*worker*/) {
      if (task != 0) return;
      is_alone = !team::is_running();
      if (!is_alone) std::this_thread::sleep_for(8ms);
    });
  }
  return is_alone;
}

TEST_CASE("A stalled team gives way to one thread, and takes over again in mid-loop", "[threads]") {
  const RuntimeScope scope(std::string(active_kernels()), 2);
  if (!team::may_shrink(2)) return mark_skipped("a team of two does not shrink here");
  bool was_alone = false;
  std::vector<int> runs(2000);
  std::atomic<int> nested_workers = 0;
  std::atomic<bool> team_is_back = false;
  const auto shrink_and_grow = [&] {
    was_alone = stall_until_alone();
    parallel_for(std::ssize(runs), [&](std::int64_t task, int /*worker*/) {
      ++runs[task];
      nested_workers += worker_count(2);
      if (team::is_running()) team_is_back = true;
      // The tasks would thus outlast the longest pause.
      if (!team_is_back) std::this_thread::sleep_for(1ms);
    });
  };
  parallel_for(2, [](std::int64_t /*task*/, int /*worker*/) {});
#ifdef POLYAD_COUNTS_ALLOCATIONS
  CHECK(allocations_in(shrink_and_grow) == 0);
#else
  shrink_and_grow();
#endif
  CHECK(was_alone);
  CHECK(team_is_back);
  CHECK(runs == std::vector<int>(2000, 1));
  CHECK(nested_workers == 2000);

  REQUIRE(stall_until_alone());
  const auto fail = [](std::int64_t task, int /*worker*/) { throw Error(std::to_string(task)); };
  CHECK_THROWS_WITH(parallel_for(50, fail), "0");
  CHECK(worker_count(2) == 2);
}

TEST_CASE("The user's own choice of how threads wait is noticed", "[threads]") {
  if (user_controls_teams()) return mark_skipped("such a variable is set already");
  for (const std::string name :
       {"OMP_WAIT_POLICY", "OMP_DYNAMIC", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"}) {
    setenv(name.c_str(), "0", 1);
    CHECK(user_controls_teams());
    unsetenv(name.c_str());
  }
}

}  // namespace
}  // namespace polyad::testing
