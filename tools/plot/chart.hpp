// A chart with labelled axes and a legend. For several side by side, see arrange().
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plot/canvas.hpp"

namespace polyad {

struct ChartAxis {
  std::string label;
  bool logarithmic = false;
  bool whole_numbers = false;       ///< Ticks only at integers.
  std::optional<double> low, high;  ///< By default, a little beyond the data.
  /// Names that replace the ticks, at 0, 1, 2 and so on.
  std::vector<std::string> categories;
};

enum class Mark { dots, line, line_and_dots, bars };

/// Points that are not finite, or not positive on a logarithmic axis, are left out.
struct Series {
  Mark mark = Mark::dots;
  std::vector<Point> points;
  Color color = series_color(0);
  std::string label;  ///< For the legend. May be empty.
  /// A dot's radius or a line's thickness in pixels, or a bar's width in units of x.
  /// 0 chooses one: the more dots a chart has, the smaller and fainter they are.
  double size = 0;
};

struct Chart {
  std::string title;
  ChartAxis x, y;
  std::vector<Series> series;  ///< Later ones lie on top.
  std::int64_t width = 760, height = 540;
};

Canvas draw(const Chart& chart);

/// The outline at a Mahalanobis distance of `deviations` from the mean of a Gaussian.
Series ellipse(Point mean, double variance_x, double covariance, double variance_y,
               double deviations, Color color);

/// Bars of total area 1, to compare with a density. 0 bins chooses a number from the count.
Series histogram(std::span<const double> values, std::int64_t bins, Color color);

}  // namespace polyad
