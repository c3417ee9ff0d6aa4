#include "plot/mixture/view.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "mixture/family/tails.hpp"
#include "plot/chart.hpp"
#include "plot/mixture/principal_axes.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {

View::View(const Mixture& mixture, const Tensor& rows, const std::vector<Index>& columns)
    : model_(mixture), origin_(mixture.dimensions()) {
  const Index size = mixture.dimensions();
  const Values values = rows.to_vector();
  for (const Index c : columns) {
    require(c >= 0 && c < size, "the mixture has no column ", c + 1);
    const ColumnTransform transform = model_.transform(c);
    bool has_logs = transform.width > 0;
    for (Index i = c; i < std::ssize(values); i += size) has_logs = has_logs && !(values[i] <= 0);
    const std::string name =
        mixture.columns().empty() ? join_text("column ", c + 1) : mixture.columns()[c];
    axes_.push_back({Values(size), has_logs ? "log10 of " + name : name, c, has_logs});
    axes_.back().direction[c] = 1;
  }
  if (!columns.empty()) return;
  PrincipalAxes principal = principal_axes(model_, 2);
  origin_ = std::move(principal.origin);
  for (const int axis : {0, 1}) {
    const double fraction = principal.fractions[axis];
    const std::string percent =
        fraction < 0.01 ? "under 1" : join_text(std::lround(100 * fraction));
    axes_.push_back({std::move(principal.directions[axis]),
                     join_text("principal axis ", axis + 1, " (", percent, "% of the spread)")});
  }
}

// Columns that the axis ignores are skipped, so that a missing cell there does not give NaN.
double View::coordinate(int axis, std::span<const double> transformed) const {
  const Values& direction = axes_[axis].direction;
  double total = 0;
  for (std::size_t c = 0; c < direction.size(); ++c) {
    if (direction[c] != 0) total += direction[c] * (transformed[c] - origin_[c]);
  }
  return total;
}

double View::covariance(Index j, int first, int second) const {
  return dot(axes_[first].direction, model_.covariance_times(j, axes_[second].direction));
}

double View::shown(int axis, double coordinate) const {
  if (axes_[axis].column < 0) return coordinate;
  const double own = model_.transform(axes_[axis].column).invert(coordinate);
  return axes_[axis].is_logarithmic ? std::log10(own) : own;
}

Values View::places(int axis, const Tensor& rows) const {
  const Index size = model_.columns();
  Values values = rows.to_vector();
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = model_.transform(i % size).apply(values[i]);
  Values result(rows.shape()[0]);
  for (Index row = 0; row < std::ssize(result); ++row) {
    result[row] = shown(axis, coordinate(axis, std::span(values).subspan(row * size, size)));
  }
  return result;
}

std::vector<Point> View::outline(Index j) const {
  const double deviations = 2 / std::sqrt(1 - 2 / model_.degrees_of_freedom());
  std::vector<Point> points =
      ellipse({coordinate(0, model_.mean(j)), coordinate(1, model_.mean(j))}, covariance(j, 0, 0),
              covariance(j, 0, 1), covariance(j, 1, 1), deviations, {})
          .points;
  for (Point& point : points) point = {shown(0, point.x), shown(1, point.y)};
  return points;
}

double View::place_near(Index j, double deviations) const {
  const Index c = axes_[0].column;
  return shown(0, model_.mean(j)[c] + deviations * std::sqrt(model_.variance(j, c)));
}

// One column of Student's t follows Student's t again.
double View::density(Index j, double place) const {
  const Axis& axis = axes_[0];
  const ColumnTransform transform = model_.transform(axis.column);
  const double own = axis.is_logarithmic ? std::pow(10, place) : place;
  const double variance = model_.variance(j, axis.column);
  const double distance =
      std::pow(transform.apply(own) - model_.mean(j)[axis.column], 2) / variance;
  const double degrees = model_.degrees_of_freedom();
  const double exponent =
      std::isinf(degrees)
          ? -distance / 2
          : student_constant(degrees, 1) - (degrees + 1) * std::log1p(distance / degrees) / 2;
  return std::exp(exponent - log_two_pi / 2 + transform.log_slope(own)) / std::sqrt(variance) *
         (axis.is_logarithmic ? own * std::numbers::ln10 : 1);
}

}  // namespace polyad::mixture
