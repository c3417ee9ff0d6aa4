// Lets a long job save its work on SIGINT or SIGTERM.
#pragma once

namespace polyad::cli {

/// While one lives, a first signal only sets the flag, and a second ends the program at once.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static bool requested();
};

}  // namespace polyad::cli
