// Limited-memory BFGS (Nocedal and Wright 2006, chapter 7), on all parameters as one f64 vector.
// descend() is the algorithm.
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

// a + factor * b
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

// The loss and its gradient, as a function of one vector that holds all the parameters.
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

// An estimate of the inverse Hessian, from the last few steps s and the gradient's change y over
// each.
class InverseHessian {
 public:
  explicit InverseHessian(int memory) : memory_(memory) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void remember(const Point& from, const Point& to) {
    Pair pair{combined(to.position, -1, from.position), combined(to.gradient, -1, from.gradient),
              0};
    pair.s_dot_y = inner_product(pair.s, pair.y);
    if (!(pair.s_dot_y > 0)) return;  // It would make the estimate indefinite.
    if (std::ssize(pairs_) == memory_) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  // Minus the estimate times the gradient, by the two-loop recursion. With no pairs yet, it is the
  // direction of steepest descent, with length 1.
  Vector descent_direction(const Vector& gradient) const {
    if (empty()) return scaled(gradient, -1 / std::sqrt(inner_product(gradient, gradient)));
    Vector direction = scaled(gradient, -1);
    Vector alpha(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      alpha[i] = inner_product(pairs_[i].s, direction) / pairs_[i].s_dot_y;
      add_multiple(direction, -alpha[i], pairs_[i].y);
    }
    direction =
        scaled(direction, pairs_.back().s_dot_y / inner_product(pairs_.back().y, pairs_.back().y));
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      add_multiple(direction, alpha[i] - inner_product(pairs_[i].y, direction) / pairs_[i].s_dot_y,
                   pairs_[i].s);
    }
    return direction;
  }

 private:
  struct Pair {
    Vector s;
    Vector y;
    double s_dot_y;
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
      // Try the minimum of the parabola that fits both losses and the first slope, but stay away
      // from the bracket's ends.
      const double bottom =
          -slope * length * length / (2 * (point.loss - start.loss - slope * length));
      const double width = too_long - too_short;
      length = std::clamp(std::isfinite(bottom) ? bottom : 0, too_short + 0.1 * width,
                          too_short + 0.5 * width);
    }
  }
  return accepted;
}

// Repeats: find a direction, search along it, and update the estimate from the step that was taken.
LbfgsReport descend(Problem& problem, Point point, const LbfgsOptions& options) {
  const auto is_flat = [&] {
    return std::ranges::all_of(point.gradient, [&](double slope) {
      return std::abs(slope) <= options.gradient_tolerance;
    });
  };
  InverseHessian inverse_hessian(options.memory);
  LbfgsReport report{.converged = is_flat()};
  while (!report.converged && report.iterations < options.iterations) {
    const std::optional<Point> next =
        line_search(problem, point, inverse_hessian.descent_direction(point.gradient));
    if (!next) {
      // The estimate may be poor, so try steepest descent before giving up.
      if (inverse_hessian.empty()) break;
      inverse_hessian.clear();
      continue;
    }
    ++report.iterations;
    inverse_hessian.remember(point, *next);
    const double gain = point.loss - next->loss;
    point = *next;
    report.converged = is_flat() || gain <= options.loss_tolerance * std::abs(point.loss);
  }
  problem.move_to(point.position);
  report.loss = point.loss;
  report.evaluations = problem.evaluations();
  return report;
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
  return descend(problem, std::move(point), options);
}

}  // namespace polyad
