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

  /// 0 and 1 are the ends of the axis. Not finite for a value that it cannot show.
  double position(double value) const;
  /// At round numbers, and no more than about `most`.
  std::vector<Tick> ticks(double most) const;

 private:
  double transform(double value) const;
  std::vector<Tick> even_ticks(double low, double high, double most) const;
  std::vector<Tick> decade_ticks(double most) const;

  ChartAxis axis_;
  double low_ = 0;  // Both after transform().
  double high_ = 1;
};

}  // namespace polyad
