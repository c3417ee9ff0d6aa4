// How many threads to use on a machine that other programs use too.
#pragma once

#include <chrono>

namespace polyad {

/// An OpenMP team cannot go on until each member has had a turn on a core, and the others spin
/// meanwhile. So a team that is often kept waiting is made smaller, and a larger one is tried again
/// after a pause that doubles with each failed trial. The caller reads the clock.
class TeamSizer {
 public:
  using Time = std::chrono::nanoseconds;

  /// The next team's size, from 1 to `wanted`. A change of `wanted` forgets the history.
  int size(int wanted, Time now);

  /// Reports a team's run, which ended `now`, and lost some of its time to absent members.
  void record(Time now, Time elapsed, Time lost);

 private:
  void shrink(Time now);

  int wanted_ = 0;
  int size_ = 0;
  Time excess_{};      // The recent losses, beyond those that are tolerated.
  Time trial_left_{};  // How much longer a team that has grown must work to prove itself.
  Time pause_{};       // Between shrinking and the next trial.
  Time next_trial_{};
};

/// Whether the environment tells OpenMP how its threads wait, or whether teams may change size.
bool user_controls_teams();

}  // namespace polyad
