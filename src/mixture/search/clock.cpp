#include "mixture/search/clock.hpp"

#include <algorithm>
#include <utility>

namespace polyad::mixture {

double FitClock::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
}

bool FitClock::has_ended() {
  if (options_.time_limit > 0 && !ended_ && partition_.any(seconds() > options_.time_limit)) {
    ended_ = true;
  }
  return ended_;
}

void FitClock::begin(std::string stage, std::string detail, double work, double later_work) {
  earlier_work_ = stage == stage_ ? earlier_work_ + work_ : 0;
  if (stage != stage_) percent_ = 0;
  stage_ = std::move(stage);
  detail_ = std::move(detail);
  work_ = work;
  later_work_ = later_work;
  ticks_ = 0;
  tick();
}

// How long a piece will take is not known, so each tick takes a part of what is left of it. The
// estimate of the later work may rise, but the percentage never falls.
void FitClock::tick() {
  if (!options_.progress || std::this_thread::get_id() != owner_) return;
  constexpr double usual_ticks = 100;
  const double done = earlier_work_ + work_ * ticks_ / (ticks_ + usual_ticks);
  ++ticks_;
  double share = done / std::max(earlier_work_ + work_ + later_work_, 1.0);
  if (options_.time_limit > 0) share = std::max(share, seconds() / options_.time_limit);
  percent_ = std::max(percent_, static_cast<Index>(std::min(100 * share, 99.0)));
  report(stage_, percent_, 100, detail_);
}

void FitClock::report(std::string_view stage, Index done, Index total,
                      const std::string& detail) const {
  if (options_.progress) options_.progress({stage, done, total, detail});
}

void FitClock::add_run(Index iterations, double seconds) {
  const std::lock_guard lock(mutex_);
  em_iterations_ += iterations;
  em_seconds_ += seconds;
}

}  // namespace polyad::mixture
