// Sparing a backward pass from the NaN check.
#pragma once

#include <utility>

namespace polyad {

/// While one lives, the NaN check ignores this thread's gradients, so that a tool can show their
/// NaNs.
class UncheckedGradients {
 public:
  UncheckedGradients() = default;
  ~UncheckedGradients() { active_ = before_; }
  UncheckedGradients(const UncheckedGradients&) = delete;
  UncheckedGradients& operator=(const UncheckedGradients&) = delete;

  static bool active() { return active_; }

 private:
  static inline thread_local bool active_ = false;
  bool before_ = std::exchange(active_, true);
};

}  // namespace polyad
