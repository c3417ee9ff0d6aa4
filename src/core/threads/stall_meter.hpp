// Measuring how long a team is held up by members that have no core to run on.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace polyad {

/// Measures one run of a team. A stall is time in which members with no tasks left wait for one
/// that has no core. Waiting for a member that is busy with a long task does not count.
///
/// Clocks::wall() is the time, and Clocks::cpu() is the calling thread's CPU time.
template <class Clocks>
class StallMeter {
 public:
  using Time = std::chrono::nanoseconds;

  /// A thread's last reading of both clocks. It is reused while it is recent, because reading the
  /// CPU time takes a system call.
  struct Reading {
    Time wall{};
    Time cpu{};
  };

  /// Each member calls this before its first task.
  void arrive(Reading& reading) {
    const Time now = Clocks::wall();
    set_once(first_arrival_, now);
    if (now - reading.wall > negligible) reading = {now, Clocks::cpu()};
  }

  /// Each member calls this when no task is left for it.
  void leave(const Reading& reading) {
    const Time now = Clocks::wall();
    const Time awaited = now - set_once(first_departure_, now);
    last_departure_.store(now, std::memory_order_relaxed);
    if (awaited <= negligible) return;
    const Time absent = now - first_arrival_.load() - (Clocks::cpu() - reading.cpu);
    const Time stall = std::min(awaited, absent);
    Time longest = longest_stall_;
    while (stall > longest && !longest_stall_.compare_exchange_weak(longest, stall)) {
    }
  }

  Time start() const { return start_; }

  /// The time lost in a run that ended at `end`: the longest stall, plus the time before the first
  /// member arrived and after the last one left.
  Time lost(Time end) const {
    const Time total =
        (first_arrival_.load() - start_) + longest_stall_.load() + (end - last_departure_.load());
    return total > negligible ? total : Time{};
  }

 private:
  // Waking a sleeping thread takes less than this, and another program's turn on a core more.
  static constexpr Time negligible = std::chrono::microseconds(300);

  static Time set_once(std::atomic<Time>& moment, Time now) {
    Time earlier = moment;
    return earlier == Time{} && moment.compare_exchange_strong(earlier, now) ? now : earlier;
  }

  Time start_ = Clocks::wall();
  std::atomic<Time> first_arrival_{};
  std::atomic<Time> first_departure_{};
  std::atomic<Time> last_departure_{};
  std::atomic<Time> longest_stall_{};
};

}  // namespace polyad
