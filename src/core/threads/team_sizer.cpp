#include "core/threads/team_sizer.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace polyad {
namespace {

using namespace std::chrono_literals;
using Time = TeamSizer::Time;

// It takes several stalls to shrink a team. A single one, however long, may only mean that the
// process was suspended.
constexpr Time most_excess = 12ms;
constexpr Time most_excess_of_one_run = 4ms;
constexpr Time trial = 200ms;
// A failed trial wastes about 20 ms, which is little beside the longest pause.
constexpr Time shortest_pause = 50ms;
constexpr Time longest_pause = 1600ms;

}  // namespace

int TeamSizer::size(int wanted, Time now) {
  if (wanted != wanted_) {
    *this = {};
    wanted_ = size_ = wanted;
  }
  if (size_ < wanted && trial_left_ <= 0s && now >= next_trial_) {
    size_ = std::min(wanted, size_ + std::max(1, size_ / 3));
    trial_left_ = trial;
  }
  return size_;
}

void TeamSizer::record(Time now, Time elapsed, Time lost) {
  // Shrinking gives up a quarter of a large team, so a smaller loss than that is tolerated.
  excess_ = std::max<Time>(0s, excess_ + std::min(lost - elapsed / 4, most_excess_of_one_run));
  if (excess_ > most_excess) return shrink(now);
  trial_left_ = std::max<Time>(0s, trial_left_ - elapsed);
}

void TeamSizer::shrink(Time now) {
  size_ = std::max(1, size_ - std::max(1, size_ / 4));
  pause_ = trial_left_ > 0s ? std::min(2 * pause_, longest_pause) : shortest_pause;
  next_trial_ = now + pause_;
  excess_ = trial_left_ = 0s;
}

bool user_controls_teams() {
  return std::ranges::any_of(std::array{"OMP_WAIT_POLICY", "OMP_DYNAMIC", "GOMP_SPINCOUNT",
                                        "KMP_BLOCKTIME", "KMP_LIBRARY"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace polyad
