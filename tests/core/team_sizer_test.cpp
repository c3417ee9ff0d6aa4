// The choice of a team's size, on a simulated machine with a clock of its own.
#include "core/threads/team_sizer.hpp"

#include <map>

#include "core/threads/stall_meter.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using namespace std::chrono_literals;
using Time = TeamSizer::Time;

struct Machine {
  TeamSizer sizer;
  Time now = 1s;

  // Runs loops of 1 ms for a while. Each also stalls for 3 ms if the team outnumbers the free
  // cores. Returns the fraction of the time that was spent at each size.
  std::map<int, double> work(Time duration, int wanted, int free_cores) {
    std::map<int, double> shares;
    for (const Time end = now + duration; now < end;) {
      const int size = sizer.size(wanted, now);
      const Time lost = size > std::max(free_cores, 1) ? 3ms : 0ms;
      now += 1ms + lost;
      if (size > 1) sizer.record(now, 1ms + lost, lost);
      shares[size] += std::chrono::duration<double>(1ms + lost) / duration;
    }
    return shares;
  }
};

TEST_CASE("A team on an idle machine keeps its size, even through hiccups", "[threads]") {
  Machine machine;
  for (const Time hiccup : {3ms, 50ms, 60'000ms, 5ms, 5ms, 5ms}) {
    machine.sizer.record(machine.now += hiccup, hiccup, hiccup);
    const auto shares = machine.work(100ms, 16, 16);
    CHECK(shares.size() == 1);
    CHECK(shares.contains(16));
  }
}

TEST_CASE("On a full machine one thread works, and trials cost little", "[threads]") {
  for (const int wanted : {2, 3, 16, 256}) {
    Machine machine;
    machine.work(1s, wanted, 0);
    CHECK(machine.work(30s, wanted, 0)[1] > 0.97);
  }
}

TEST_CASE("A large team gives up little more than the cores that are busy", "[threads]") {
  for (const int free_cores : {15, 13, 10, 8, 4}) {
    Machine machine;
    double useful_cores = 0;
    for (const auto& [size, fraction] : machine.work(30s, 16, free_cores)) {
      if (size <= free_cores) useful_cores += size * fraction;
    }
    INFO(free_cores << " free cores");
    CHECK(useful_cores > 0.75 * free_cores);
  }
}

TEST_CASE("A team grows back once the load has gone, and soon after a short one", "[threads]") {
  Machine machine;
  machine.work(600s, 16, 0);
  machine.work(4s, 16, 16);
  CHECK(machine.sizer.size(16, machine.now) == 16);

  machine.work(25ms, 16, 15);
  CHECK(machine.sizer.size(16, machine.now) == 12);
  machine.work(60ms, 16, 16);
  CHECK(machine.sizer.size(16, machine.now) == 16);
}

TEST_CASE("A new thread count takes effect at once", "[threads]") {
  Machine machine;
  machine.work(1s, 8, 0);
  CHECK(machine.sizer.size(4, machine.now) == 4);
}

struct FakeClocks {
  static inline Time time, cpu_time;
  static Time wall() { return time; }
  static Time cpu() { return cpu_time; }
};

// When a member arrives and leaves, and how much of the time between it runs, in microseconds.
struct Member {
  int arrival, departure, running;
};

// The first member is the first to arrive and to leave. Returns microseconds.
long lost_by(const Member& first, const Member& second, int end) {
  const auto set_clocks = [](int time, int cpu_time) {
    FakeClocks::time = 1s + time * 1us;
    FakeClocks::cpu_time = 5s + cpu_time * 1us;
  };
  set_clocks(0, 0);
  StallMeter<FakeClocks> meter;
  StallMeter<FakeClocks>::Reading readings[2];
  for (int i = 0; const Member& member : {first, second}) {
    set_clocks(member.arrival, 0);
    meter.arrive(readings[i++]);
  }
  for (int i = 0; const Member& member : {first, second}) {
    set_clocks(member.departure, member.running);
    meter.leave(readings[i++]);
  }
  return meter.lost(1s + end * 1us) / 1us;
}

TEST_CASE("Only waiting for a member that has no core counts as a stall", "[threads]") {
  // Unequal tasks, a member that has to be woken, and an absence that the other one covers.
  CHECK(lost_by({0, 1000, 1000}, {0, 9000, 9000}, 9000) == 0);
  CHECK(lost_by({100, 150, 50}, {200, 210, 10}, 220) == 0);
  CHECK(lost_by({0, 9000, 9000}, {0, 9100, 2000}, 9100) == 0);
  // A member is missing at the start, comes late, loses its core in a task, or at the end.
  CHECK(lost_by({3000, 4000, 1000}, {3000, 4000, 1000}, 4000) == 3000);
  CHECK(lost_by({0, 1000, 1000}, {4000, 4000, 0}, 4000) == 3000);
  CHECK(lost_by({0, 1000, 1000}, {0, 5000, 2000}, 5000) == 3000);
  CHECK(lost_by({0, 1000, 1000}, {0, 1000, 1000}, 4000) == 3000);
}

}  // namespace
}  // namespace polyad::testing
