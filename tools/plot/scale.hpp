// Where values lie along a chart's axis, and where its ticks go.
#pragma once

#include <string>
#include <vector>

#include "plot/chart.hpp"

namespace polyad {

struct Tick {
  double position = 0;  ///< From 0 to 1 along the axis.
  std::string label;
};

class Scale {
 public:
  /// Covers the values that the axis can show. `on_zero` leaves no margin below 0, for bars.
  Scale(const ChartAxis& axis, const std::vector<double>& values, bool on_zero = false);

  /// 0 and 1 are the ends of the axis. It is NaN for a value that the axis cannot show.
  double position(double value) const;
  /// Ticks at round numbers. There are no more than about `most`.
  std::vector<Tick> ticks(double most) const;

 private:
  /// The logarithm on a logarithmic axis, and otherwise the value itself.
  double transform(double value) const;
  std::vector<Tick> even_ticks(double low, double high, double most) const;
  std::vector<Tick> decade_ticks(double most) const;

  ChartAxis axis_;
  // The ends of the axis, after transform().
  double low_ = 0;
  double high_ = 1;
};

}  // namespace polyad
