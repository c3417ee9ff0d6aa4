#include "mixture/em/run.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace polyad::mixture {
namespace {

// Three successive mixtures of plain EM.
struct Path {
  const Gaussians& first;
  const Gaussians& second;
  const Gaussians& third;
};

// Calls body(a, b, c) with the three weights of component j, and likewise with its other parts.
template <class Body>
void for_each_parameter(const Path& path, Index j, const Body& body) {
  const Component& a = path.first.components[j];
  const Component& b = path.second.components[j];
  const Component& c = path.third.components[j];
  body(std::span(&a.weight, 1), std::span(&b.weight, 1), std::span(&c.weight, 1));
  body(a.mean, b.mean, c.mean);
  body(a.covariance.values(), b.covariance.values(), c.covariance.values());
  body(a.loadings.values(), b.loadings.values(), c.loadings.values());
}

// SQUAREM's step length: the length of the first step, over that of the change between the two
// steps.
double steps_to_come(const Path& path) {
  constexpr double most = 1e4;
  double squared_step = 0;
  double squared_change = 0;
  for (Index j = 0; j < path.first.count(); ++j) {
    const double weight = path.first.components[j].weight;
    for_each_parameter(path, j, [&](const auto& a, const auto& b, const auto& c) {
      for (std::size_t i = 0; i < a.size(); ++i) {
        const double step = b[i] - a[i];
        const double change = c[i] - b[i] - step;
        squared_step += weight * step * step;
        squared_change += weight * change * change;
      }
    });
  }
  return squared_change > 0 ? std::clamp(std::sqrt(squared_step / squared_change), 1.0, most) : 1;
}

// first + 2 length (second - first) + length^2 (third - 2 second + first). There is no result if
// that would take a weight or a variance most of the way to zero.
std::optional<Gaussians> extrapolate(const Path& path, double length, const Limits& limits) {
  constexpr double least_ratio = 0.1;
  Gaussians result = path.third;
  for (Index j = 0; j < result.count(); ++j) {
    Component& target = result.components[j];
    const Component& last = path.third.components[j];
    const std::span<double> parts[] = {
        {&target.weight, 1}, target.mean, target.covariance.values(), target.loadings.values()};
    const std::span<double>* part = parts;
    for_each_parameter(path, j, [&](const auto& a, const auto& b, const auto& c) {
      for (std::size_t i = 0; i < a.size(); ++i) {
        (*part)[i] = a[i] + length * (2 * (b[i] - a[i]) + length * (c[i] - 2 * b[i] + a[i]));
      }
      ++part;
    });
    if (target.weight < least_ratio * last.weight) return {};
    for (Index c = 0; c < result.dimensions(); ++c) {
      if (target.variance(c) < least_ratio * last.variance(c)) return {};
    }
  }
  constrain(result, limits);
  return result;
}

}  // namespace

// After the last allowed iteration, only the final mixture's log-likelihood is still needed. An
// exact run leaves that to finish(), whose f64 pass is cheaper because it sums no statistics.
bool EmRun::needs_step() const {
  const bool is_last = iterations_ == plan_.iterations;
  return !stopped_ && !(is_last && plan_.accuracy == Accuracy::exact);
}

Gaussians EmRun::advance(Gaussians model, double log_likelihood, Gaussians next) {
  if (plan_.on_iteration) plan_.on_iteration(iterations_, log_likelihood);
  Iterate iterate{std::move(model), log_likelihood, std::move(next)};
  std::optional<Gaussians> detour;
  switch (std::exchange(origin_, Origin::plain_step)) {
    case Origin::new_path: current_ = std::move(iterate); break;
    case Origin::plain_step: detour = after_plain_step(std::move(iterate)); break;
    case Origin::extrapolation: detour = after_extrapolation(std::move(iterate)); break;
  }
  stopped_ = converged_ || abandoned_ || iterations_ >= plan_.iterations ||
             (plan_.should_stop && plan_.should_stop());
  if (stopped_) return {};
  ++iterations_;
  return detour ? std::move(*detour) : std::move(current_.next);
}

std::optional<Gaussians> EmRun::after_plain_step(Iterate iterate) {
  constexpr double least_length = 1.5;
  // Mixtures cannot be compared across a step that dropped a component.
  const Path path{current_.model, iterate.model, iterate.next};
  const double steps = path.third.count() == path.first.count() ? steps_to_come(path) : 1;
  if (path.second.count() == path.first.count()) test_convergence(iterate.log_likelihood, steps);

  // An extrapolation takes two iterations: its own, and the plain step after it.
  std::optional<Gaussians> target;
  if (plan_.accelerate && !converged_ && !abandoned_ && iterations_ + 2 <= plan_.iterations) {
    for (length_ = std::min(steps, most_length_); length_ >= least_length; length_ /= 2) {
      target = extrapolate(path, length_, problem_.limits);
      if (target) break;
    }
  }
  if (target) origin_ = Origin::extrapolation;
  current_ = std::move(iterate);
  return target;
}

std::optional<Gaussians> EmRun::after_extrapolation(Iterate iterate) {
  const bool lost_component = iterate.next.count() < iterate.model.count();
  if (iterate.log_likelihood < current_.log_likelihood || lost_component) {
    most_length_ = std::max(2.0, length_ / 2);
    return {};
  }
  most_length_ = std::max(most_length_, 3 * length_);
  // An extrapolation overshoots in the directions that converge quickly. A plain step corrects that
  // before the path is measured again.
  origin_ = Origin::new_path;
  return std::move(iterate.next);
}

void EmRun::test_convergence(double log_likelihood, double steps_left) {
  // A direction that converges quickly can hide a slow one for a while, so the estimate of the
  // steps that are left falls only gradually.
  steps_left_ = std::max(steps_left, 0.8 * steps_left_);
  // Shrinkage gives up some likelihood, so under it a step that loses is still on its way.
  const double change = log_likelihood - current_.log_likelihood;
  const double gain = problem_.limits.shrinks ? std::abs(change) : change;
  converged_ = plan_.tolerance > 0 && gain * steps_left_ < plan_.tolerance;
  const double most_gain = gain * std::max<double>(steps_left_, plan_.iterations - iterations_);
  abandoned_ = log_likelihood + most_gain < plan_.to_beat;
}

Solution EmRun::finish(Gaussians model) {
  if (!stopped_) {
    const double last = log_likelihood(problem_.rows, model);
    advance(std::move(model), last, {});
  }
  const double rows = problem_.row_count();
  const double penalty =
      problem_.limits.penalize_spikes
          ? spike_penalty(current_.model, rows) + small_sample_penalty(current_.model, rows)
          : 0;
  return {std::move(current_.model), current_.log_likelihood, current_.log_likelihood - penalty,
          iterations_, converged_};
}

}  // namespace polyad::mixture
