// The one or two axes of a mixture's chart, and where rows and components lie on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plot/canvas.hpp"
#include "plot/mixture/components.hpp"

namespace polyad::mixture {

/// An axis is a column, or a principal axis of the transformed columns. A column that is skewed to
/// the right is shown by its logarithm, if the rows have one.
class View {
 public:
  /// Without columns, it takes the first two principal axes.
  View(const Mixture& mixture, const Tensor& rows, const std::vector<std::int64_t>& columns);

  const MixtureComponents& model() const { return model_; }
  std::size_t axis_count() const { return axes_.size(); }
  const std::string& label(int axis) const { return axes_[axis].label; }

  /// rows [count, columns] -> [count], with NaN where a cell that is needed is missing
  std::vector<double> places(int axis, const Tensor& rows) const;
  /// Two standard deviations from component j's mean.
  std::vector<Point> outline(std::int64_t j) const;
  /// On the first axis: the place so many deviations from component j's mean.
  double place_near(std::int64_t j, double deviations) const;
  /// On the first axis, which must be a column: component j's density at a place.
  double density(std::int64_t j, double place) const;

 private:
  struct Axis {
    std::vector<double> direction;  // [columns], among the transformed ones.
    std::string label;
    std::int64_t column = -1;
    bool is_logarithmic = false;
  };

  double coordinate(int axis, std::span<const double> transformed) const;
  double covariance(std::int64_t j, int first, int second) const;
  /// Takes a coordinate to the units in which its axis is shown.
  double shown(int axis, double coordinate) const;

  MixtureComponents model_;
  std::vector<double> origin_;  // [columns]
  std::vector<Axis> axes_;
};

}  // namespace polyad::mixture
