// Near its end, EM shrinks the error by a fixed factor each step. Three successive mixtures give
// that factor, and so the number of steps that are still to come. It serves twice: the gain of one
// step times that number is what stopping now would lose, and leaping that far along the path is
// the SQUAREM acceleration of Varadhan and Roland (2008).
#include "mixture/em.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace polyad::mixture {
namespace {

struct Path {
  const Gaussians& first;
  const Gaussians& second;
  const Gaussians& third;
};

// Calls body(a, b, c) with the three weights of component j, then its means, then its covariances.
template <class Body>
void for_each_parameter(const Path& path, Index j, const Body& body) {
  const Component& a = path.first.components[j];
  const Component& b = path.second.components[j];
  const Component& c = path.third.components[j];
  body(std::span(&a.weight, 1), std::span(&b.weight, 1), std::span(&c.weight, 1));
  body(a.mean, b.mean, c.mean);
  body(a.covariance.values(), b.covariance.values(), c.covariance.values());
}

// The length of the first step, over that of the change between the two steps.
double steps_to_come(const Path& path) {
  constexpr double most = 1e4;
  double speed = 0;
  double braking = 0;
  for (Index j = 0; j < path.first.count(); ++j) {
    const double weight = path.first.components[j].weight;
    for_each_parameter(path, j, [&](const auto& a, const auto& b, const auto& c) {
      for (std::size_t i = 0; i < a.size(); ++i) {
        const double step = b[i] - a[i];
        const double change = c[i] - b[i] - step;
        speed += weight * step * step;
        braking += weight * change * change;
      }
    });
  }
  return braking > 0 ? std::clamp(std::sqrt(speed / braking), 1.0, most) : 1;
}

// first + 2 length (second - first) + length^2 (third - 2 second + first), unless that would take
// a weight or a variance most of the way to zero.
std::optional<Gaussians> leap(const Path& path, double length, const Limits& limits) {
  constexpr double least_ratio = 0.1;
  Gaussians result = path.third;
  for (Index j = 0; j < result.count(); ++j) {
    Component& target = result.components[j];
    const Component& last = path.third.components[j];
    const std::span<double> parts[] = {
        {&target.weight, 1}, target.mean, target.covariance.values()};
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

class Run {
 public:
  Run(const Problem& problem, const EmPlan& plan) : problem_(problem), plan_(plan) {}

  Solution from(Gaussians start) {
    Point current = visit(std::move(start));
    while (iterations_ < plan_.iterations && !converged_ && !hopeless_) {
      Point following = advance(std::move(current.step.next));
      const Path path{current.model, following.model, following.step.next};
      const bool is_steady = path.third.count() == path.first.count();
      const double steps = is_steady ? steps_to_come(path) : 1;
      const double gain = following.step.log_likelihood - current.step.log_likelihood;
      if (path.second.count() == path.first.count()) judge(following, gain, steps);
      std::optional<Point> landing;
      if (plan_.accelerate && !converged_ && !hopeless_ && iterations_ + 2 <= plan_.iterations) {
        landing = try_leap(path, steps, following.step.log_likelihood);
      }
      current = landing ? std::move(*landing) : std::move(following);
    }
    return conclude(std::move(current));
  }

 private:
  struct Point {
    Gaussians model;
    EmStep step;
  };

  Point visit(Gaussians model) const {
    const bool is_last = iterations_ == plan_.iterations && plan_.accuracy == Accuracy::exact;
    EmStep step = is_last ? EmStep{log_likelihood(problem_.rows, model), {}}
                          : em_step(problem_, model, plan_.accuracy);
    if (plan_.on_iteration) plan_.on_iteration(iterations_, step.log_likelihood);
    return {std::move(model), std::move(step)};
  }

  Point advance(Gaussians model) {
    ++iterations_;
    return visit(std::move(model));
  }

  void judge(const Point& point, double gain, double steps) {
    // A fast mode can hide a slow one for a while, so slowness is forgotten only gradually.
    slowness_ = std::max(steps, 0.8 * slowness_);
    converged_ = plan_.tolerance > 0 && gain * slowness_ < plan_.tolerance;
    const double reach = gain * std::max<double>(slowness_, plan_.iterations - iterations_);
    hopeless_ = point.step.log_likelihood + reach < plan_.rival;
  }

  std::optional<Point> try_leap(const Path& path, double steps, double to_beat) {
    constexpr double shortest = 1.5;
    for (double length = std::min(steps, longest_); length >= shortest; length /= 2) {
      std::optional<Gaussians> target = leap(path, length, problem_.limits);
      if (!target) continue;
      Point landing = advance(std::move(*target));
      if (landing.step.log_likelihood < to_beat || landing.step.next.count() < path.first.count()) {
        longest_ = std::max(2.0, length / 2);
        return {};
      }
      longest_ = std::max(longest_, 3 * length);
      // A plain step damps the fast modes that the leap has stirred up.
      return advance(std::move(landing.step.next));
    }
    return {};
  }

  Solution conclude(Point point) const {
    const Limits& limits = problem_.limits;
    const double rows = problem_.rows.weight() / limits.row_weight;
    const double credit = limits.distrust_spikes ? spike_credit(point.model, rows) : 0;
    const double likelihood = point.step.log_likelihood;
    return {std::move(point.model), likelihood, likelihood - credit, iterations_, converged_};
  }

  const Problem& problem_;
  const EmPlan& plan_;
  int iterations_ = 0;
  double slowness_ = 10;
  double longest_ = 3;
  bool converged_ = false;
  bool hopeless_ = false;
};

}  // namespace

Solution run_em(const Problem& problem, Gaussians start, const EmPlan& plan) {
  return Run(problem, plan).from(std::move(start));
}

}  // namespace polyad::mixture
