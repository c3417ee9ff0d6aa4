#include "plot/mixture/charts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plot/mixture/view.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

using Index = std::int64_t;
using Values = std::vector<double>;

constexpr Index most_in_legend = 12;
constexpr Color grey{150, 156, 163};

Color color_of(const MixtureComponents& model, Index j) {
  return model.cluster(j) == MixtureFamily::background ? grey : series_color(model.cluster(j));
}

// Only a cluster's first component has an entry in the legend.
std::string legend_label(const MixtureComponents& model, Index j) {
  double weight = 0;
  for (Index i = 0; i < model.count(); ++i) {
    if (model.cluster(i) >= most_in_legend || (i < j && model.cluster(i) == model.cluster(j)))
      return {};
    if (model.cluster(i) == model.cluster(j)) weight += model.weight(i);
  }
  return join_text(model.cluster(j) == MixtureFamily::background
                       ? "background"
                       : join_text("cluster ", model.cluster(j)),
                   " (", std::round(1000 * weight) / 10, "%)");
}

// Limits an axis if a few rows lie so far out that they would squeeze the rest. `bulk` has the
// values that must be in view, apart from their most extreme.
void leave_out_far_rows(Values bulk, const Values& all, ChartAxis& axis) {
  std::erase_if(bulk, [](double value) { return !std::isfinite(value); });
  if (bulk.empty()) return;
  std::ranges::sort(bulk);
  const double low = bulk[bulk.size() / 500], high = bulk[bulk.size() - 1 - bulk.size() / 500];
  const double width = high - low;
  double least = low, most = high;
  for (const double value : all) {
    if (value >= low - width / 2) least = std::min(least, value);
    if (value <= high + width / 2) most = std::max(most, value);
  }
  if (width == 0) return;
  axis.low = least - (most - least) / 20;
  axis.high = most + (most - least) / 20;
}

// Moves a value that is out of view to just within the edge. Returns whether it did.
bool move_into_view(const ChartAxis& axis, double& value) {
  if (!axis.low || !axis.high || !(value < *axis.low || value > *axis.high)) return false;
  const double inset = (*axis.high - *axis.low) / 100;
  value = std::clamp(value, *axis.low + inset, *axis.high - inset);
  return true;
}

void add_scatter(const Mixture& mixture, const View& view, const Tensor& rows, Chart& chart) {
  const MixtureComponents& model = view.model();
  const MixturePrediction prediction = mixture.predict(rows);
  const auto is_anomaly = prediction.anomalies.values<std::int32_t>();
  std::vector<Series> outlines;
  for (Index j = 0; j < model.count(); ++j) {
    outlines.push_back({Mark::line, view.outline(j), color_of(model, j), legend_label(model, j),
                        model.count() > mixture.clusters() ? 1.3 : 0});
  }
  // A row with gaps is shown where it is expected to lie.
  const Tensor filled = mixture.impute(rows).rows;
  const std::array<Values, 2> places{view.places(0, filled), view.places(1, filled)};
  for (const int axis : {0, 1}) {
    Values bulk, all = places[axis];
    for (std::size_t row = 0; row < all.size(); ++row) {
      if (is_anomaly[row] == 0) bulk.push_back(all[row]);
    }
    for (Index j = 0; j < model.count(); ++j) {
      for (const Point& point : outlines[j].points) {
        if (!model.is_stray(j)) all.push_back(bulk.emplace_back(axis == 0 ? point.x : point.y));
      }
    }
    leave_out_far_rows(std::move(bulk), all, axis == 0 ? chart.x : chart.y);
  }

  // Dots of a given size do not fade as a chart fills up.
  Series anomalies{
      .color = colors::ink, .label = "anomaly", .size = rows.shape()[0] > 5000 ? 1.8 : 2.6};
  Series outside{.color = colors::alert, .size = 4};
  for (Index cluster = 0; cluster < mixture.clusters(); ++cluster)
    chart.series.push_back({.color = series_color(cluster)});
  for (Index row = 0; row < rows.shape()[0]; ++row) {
    Point point{places[0][row], places[1][row]};
    const bool is_beside = move_into_view(chart.x, point.x);
    const bool is_outside = move_into_view(chart.y, point.y) || is_beside;
    Series& series = is_outside ? outside
                     : is_anomaly[row] == 1
                         ? anomalies
                         : chart.series[prediction.clusters.values<std::int32_t>()[row]];
    series.points.push_back(point);
  }
  chart.series.insert(chart.series.end(), outlines.begin(), outlines.end());
  outside.label = join_text(outside.points.size(), " beyond the edge");
  for (Series* series : {&anomalies, &outside}) {
    if (!series->points.empty()) chart.series.push_back(std::move(*series));
  }
  chart.y.label = view.label(1);
}

void add_density(const Mixture& mixture, const View& view, const Tensor& rows, Chart& chart) {
  const MixtureComponents& model = view.model();
  Values observed = view.places(0, rows), bulk;
  const Tensor is_anomaly = mixture.predict(rows).anomalies;
  for (Index row = 0; row < rows.shape()[0]; ++row) {
    if (is_anomaly.values<std::int32_t>()[row] == 0) bulk.push_back(observed[row]);
  }
  // The curve is sampled around every component's mean, so that a narrow one is not stepped over.
  Values places;
  for (Index j = 0; j < model.count(); ++j) {
    for (int step = -70; step <= 70; ++step) {
      places.push_back(view.place_near(j, step / 20.0));
      if (!model.is_stray(j) && std::abs(step) <= 40) bulk.push_back(places.back());
    }
  }
  leave_out_far_rows(std::move(bulk), observed, chart.x);
  const auto is_hidden = [&](double value) { return move_into_view(chart.x, value); };
  if (const std::size_t outside = std::erase_if(observed, is_hidden); outside > 0) {
    chart.x.label += join_text(" (", outside, " beyond the edge)");
  }
  chart.series.push_back(histogram(observed, 0, {200, 205, 211}));
  if (chart.x.low && chart.x.high) {
    for (int step = 0; step <= 200; ++step)
      places.push_back(std::lerp(*chart.x.low, *chart.x.high, step / 200.0));
  }
  std::erase_if(places, [&](double x) { return !std::isfinite(x) || is_hidden(x); });
  std::ranges::sort(places);
  Series total{.mark = Mark::line, .color = colors::ink, .label = "mixture", .size = 3};
  for (const double x : places) total.points.push_back({x, 0});
  std::vector<Series> parts;
  for (Index j = 0; j < model.count(); ++j) {
    parts.push_back({Mark::line, {}, color_of(model, j), legend_label(model, j), 1.5});
    const double from = view.place_near(j, -4), to = view.place_near(j, 4);
    for (Point& point : total.points) {
      const double height = model.weight(j) * view.density(j, point.x);
      point.y += height;
      if (!(point.x < from) && !(point.x > to)) parts.back().points.push_back({point.x, height});
    }
  }
  chart.series.push_back(std::move(total));
  chart.series.insert(chart.series.end(), parts.begin(), parts.end());
  chart.y = {.label = "density", .low = 0};
}

}  // namespace

Chart mixture_chart(const Mixture& mixture, const Tensor& rows, const std::vector<Index>& axes) {
  const Index size = mixture.dimensions();
  require(axes.size() <= 2, "a plot shows one or two columns, not ", axes.size());
  require(rows.rank() == 2 && rows.shape()[1] == size, "the rows to plot ", rows.shape(),
          " must have the mixture's ", size, " columns");
  const View view(mixture, rows,
                  !axes.empty() || size > 2 ? axes
                  : size == 1               ? std::vector<Index>{0}
                                            : std::vector<Index>{0, 1});
  Chart chart{.title = describe_size(mixture), .x = {view.label(0)}};
  if (view.axis_count() == 1) {
    add_density(mixture, view, rows, chart);
  } else {
    add_scatter(mixture, view, rows, chart);
  }
  return chart;
}

Chart bic_chart(const std::vector<MixtureCandidate>& candidates, const Mixture& chosen) {
  Chart chart{.title = "Choice by BIC",
              .x = {.label = "components", .whole_numbers = true},
              .y = {"BIC (lower is better)"}};
  Series winner{.color = colors::ink, .label = "chosen", .size = 7};
  Series doubtful{.color = colors::alert, .label = "too few rows", .size = 5};
  Values bics_of_chosen_type;
  for (const MixtureCandidate& candidate : candidates) {
    // The search also tries far larger counts, which would squeeze the part that matters.
    if (candidate.components > 2 * chosen.components() + 6) continue;
    const std::string type = to_string(candidate.covariance);
    if (chart.series.empty() || chart.series.back().label != type) {
      chart.series.push_back(
          {Mark::line_and_dots, {}, series_color(static_cast<Index>(candidate.covariance)), type});
    }
    const Point point{static_cast<double>(candidate.components), candidate.bic};
    const bool is_chosen = candidate.covariance == chosen.covariance_type() &&
                           candidate.components == chosen.components();
    if (is_chosen) winner.points.push_back(point);
    if (candidate.doubtful) doubtful.points.push_back(point);
    if (candidate.covariance == chosen.covariance_type())
      bics_of_chosen_type.push_back(candidate.bic);
    chart.series.back().points.push_back(point);
  }
  // The axis is fitted to the chosen type. A much worse type would squeeze it into a flat line.
  if (bics_of_chosen_type.size() > 1) {
    const auto [least, most] = std::ranges::minmax(bics_of_chosen_type);
    const double lowest = std::ranges::min(candidates, {}, &MixtureCandidate::bic).bic;
    chart.y.high = most + (most - least) / 4 + 1;
    chart.y.low = lowest - (*chart.y.high - lowest) / 20;
  }
  chart.series.push_back(std::move(winner));
  if (!doubtful.points.empty()) chart.series.push_back(std::move(doubtful));
  return chart;
}

}  // namespace polyad::mixture
