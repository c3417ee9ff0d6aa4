// Limited-memory BFGS (Nocedal and Wright 2006, chapter 7), on all parameters as one f64 vector.
#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "backend/linalg.hpp"
#include "core/watch.hpp"
#include "optim/checks.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"

namespace polyad {
namespace {

using Vector = PoolVector<double>;

Vector combined(Vector a, double factor, const Vector& b) {
  add_multiple(a, factor, b);
  return a;
}

Vector scaled(const Vector& a, double factor) { return combined(Vector(a.size()), factor, a); }

void append(Vector& all, const Tensor& part) {
  const Tensor exact = cast(part.detach(), DType::f64);
  all.insert(all.end(), exact.values<double>().begin(), exact.values<double>().end());
}

struct Point {
  Vector position;
  double loss;
  Vector gradient;
};

class Problem {
 public:
  Problem(std::vector<Tensor> parameters, const std::function<Tensor()>& loss)
      : parameters_(std::move(parameters)), loss_(loss) {}

  Vector position() const {
    Vector all;
    for (const Tensor& parameter : parameters_) append(all, parameter);
    return all;
  }

  void move_to(std::span<const double> position) {
    for (Tensor& parameter : parameters_) {
      parameter.assign(tensor(parameter.shape(), position.first(parameter.size())));
      parameter.clear_grad();
      position = position.subspan(parameter.size());
    }
  }

  Point evaluate(Vector position) {
    move_to(position);
    ++evaluations_;
    const WithGrad with_grad;
    const Tensor loss = loss_();
    loss.backward();
    Point point{std::move(position), loss.item(), {}};
    for (const Tensor& parameter : parameters_) {
      append(point.gradient,
             parameter.grad().defined() ? parameter.grad() : zeros(parameter.shape()));
    }
    return point;
  }

  int evaluations() const { return evaluations_; }

 private:
  std::vector<Tensor> parameters_;
  const std::function<Tensor()>& loss_;
  int evaluations_ = 0;
};

// The last few steps, and the change of gradient over each, stand in for the inverse Hessian.
class Curvature {
 public:
  explicit Curvature(int memory) : memory_(memory) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void remember(const Point& from, const Point& to) {
    Pair pair{combined(to.position, -1, from.position), combined(to.gradient, -1, from.gradient),
              0};
    pair.overlap = inner_product(pair.step, pair.change);
    if (!(pair.overlap > 0)) return;  // It would make the estimate indefinite.
    if (std::ssize(pairs_) == memory_) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  // The two-loop recursion. With nothing remembered, it is steepest descent by one unit of length.
  Vector descent_direction(const Vector& gradient) const {
    if (empty()) return scaled(gradient, -1 / std::sqrt(inner_product(gradient, gradient)));
    Vector direction = scaled(gradient, -1);
    Vector weights(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      weights[i] = inner_product(pairs_[i].step, direction) / pairs_[i].overlap;
      add_multiple(direction, -weights[i], pairs_[i].change);
    }
    direction = scaled(direction, pairs_.back().overlap /
                                      inner_product(pairs_.back().change, pairs_.back().change));
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      add_multiple(direction,
                   weights[i] - inner_product(pairs_[i].change, direction) / pairs_[i].overlap,
                   pairs_[i].step);
    }
    return direction;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double overlap;
  };
  int memory_;
  std::deque<Pair> pairs_;
};

bool is_finite(const Point& point) {
  return std::isfinite(point.loss + inner_product(point.gradient, point.gradient));
}

// Brackets a length that meets Wolfe's conditions: the loss falls enough, and the slope flattens.
// Failing that, it returns the last point at which the loss fell enough, if there was one.
std::optional<Point> line_search(Problem& problem, const Point& start, const Vector& direction) {
  constexpr double enough_decrease = 1e-4;
  constexpr double enough_flattening = 0.9;
  constexpr int most_trials = 25;
  const double slope = inner_product(start.gradient, direction);
  std::optional<Point> accepted;
  double too_short = 0;
  double too_long = HUGE_VAL;
  double length = 1;
  for (int trial = 0; trial < most_trials && slope < 0; ++trial) {
    const Point point = problem.evaluate(combined(start.position, length, direction));
    if (is_finite(point) && point.loss <= start.loss + enough_decrease * length * slope) {
      accepted = point;
      if (inner_product(point.gradient, direction) >= enough_flattening * slope) break;
      too_short = length;
      length = std::min(4 * length, (too_short + too_long) / 2);
    } else {
      too_long = length;
      // The bottom of the parabola through both losses and the first slope, kept well inside.
      const double bottom =
          -slope * length * length / (2 * (point.loss - start.loss - slope * length));
      const double width = too_long - too_short;
      length = std::clamp(std::isfinite(bottom) ? bottom : 0, too_short + 0.1 * width,
                          too_short + 0.5 * width);
    }
  }
  return accepted;
}

}  // namespace

LbfgsReport minimize_lbfgs(const std::vector<Tensor>& parameters,
                           const std::function<Tensor()>& loss, const LbfgsOptions& options) {
  const Stage stage("L-BFGS");
  constexpr const char* op = "minimize_lbfgs";
  require(!parameters.empty() && loss != nullptr, op, ": there must be parameters and a loss");
  require_distinct_parameters(op, parameters);
  require_not_negative(op, "the number of iterations", options.iterations);
  require(options.memory > 0, op, ": the memory must be positive, not ", options.memory);

  Problem problem(parameters, loss);
  Point point = problem.evaluate(problem.position());
  require(is_finite(point), op, ": the loss or its gradient is not finite at the start");
  const auto is_flat = [&] {
    return std::ranges::all_of(point.gradient, [&](double slope) {
      return std::abs(slope) <= options.gradient_tolerance;
    });
  };
  Curvature curvature(options.memory);
  LbfgsReport report{.converged = is_flat()};
  while (!report.converged && report.iterations < options.iterations) {
    const std::optional<Point> next =
        line_search(problem, point, curvature.descent_direction(point.gradient));
    if (!next) {
      if (curvature.empty()) break;
      curvature.clear();
      continue;
    }
    ++report.iterations;
    curvature.remember(point, *next);
    const double gain = point.loss - next->loss;
    point = *next;
    report.converged = is_flat() || gain <= options.loss_tolerance * std::abs(point.loss);
  }
  problem.move_to(point.position);
  report.loss = point.loss;
  report.evaluations = problem.evaluations();
  return report;
}

}  // namespace polyad
