// The learning rate at each step of a run.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "polyad/optim.hpp"
#include "polyad/require.hpp"

namespace polyad {

double RateSchedule::operator()(std::int64_t step) const {
  require(step >= 0 && warmup_steps >= 0 && steps > warmup_steps,
          "RateSchedule: it needs more steps than ",
          "warm-up steps, and a step of at least 0, not ", steps, ", ", warmup_steps, " and ",
          step);
  if (step < warmup_steps)
    return rate * static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  const std::int64_t length = steps - warmup_steps, done = std::min(step, steps) - warmup_steps;
  const double progress = static_cast<double>(done) / static_cast<double>(length);
  if (decay == Decay::linear) return std::lerp(rate, final_rate, progress);
  if (decay == Decay::cosine)
    return std::lerp(rate, final_rate, (1 - std::cos(std::numbers::pi * progress)) / 2);
  require(rate > 0 && final_rate > 0 && drops >= 0,
          "RateSchedule: an exponential decay needs positive rates, and ",
          "a number of drops of at least 0, not ", rate, ", ", final_rate, " and ", drops);
  if (drops == 0) return rate * std::pow(final_rate / rate, progress);
  const std::int64_t dropped = std::min(done * (drops + 1) / length, drops);
  return rate *
         std::pow(final_rate / rate, static_cast<double>(dropped) / static_cast<double>(drops));
}

}  // namespace polyad
