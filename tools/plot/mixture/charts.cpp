#include "plot/mixture/charts.hpp"

#include <algorithm>
#include <cmath>

#include "plot/mixture/components.hpp"
#include "plot/mixture/principal_axes.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

using Index = std::int64_t;
using Values = std::vector<double>;

constexpr Index most_in_legend = 12;
constexpr double log_two_pi = 1.8378770664093454836;

// The one or two axes of a chart, as directions in the space of the rows.
struct View {
  std::vector<Values> directions;  // [axes, columns]
  Values origin;                   // [columns]
  std::vector<std::string> labels;

  // Columns that the axis ignores are skipped, so that a missing cell there does not give NaN.
  double coordinate(Index axis, std::span<const double> x) const {
    double total = 0;
    for (Index c = 0; c < std::ssize(origin); ++c) {
      if (directions[axis][c] != 0) total += directions[axis][c] * (x[c] - origin[c]);
    }
    return total;
  }
  Point place(std::span<const double> x) const { return {coordinate(0, x), coordinate(1, x)}; }
  double covariance(const MixtureComponents& model, Index j, Index first, Index second) const {
    return covariance_along(model, j, directions[first], directions[second]);
  }
};

View column_view(const Mixture& mixture, const std::vector<Index>& axes) {
  View view{.origin = Values(mixture.dimensions())};
  for (const Index c : axes) {
    require(c >= 0 && c < mixture.dimensions(), "the mixture has no column ", c + 1);
    view.directions.emplace_back(mixture.dimensions())[c] = 1;
    view.labels.push_back(mixture.columns().empty() ? join_text("column ", c + 1)
                                                    : mixture.columns()[c]);
  }
  return view;
}

View principal_view(const MixtureComponents& model) {
  PrincipalAxes axes = principal_axes(model, 2);
  View view{std::move(axes.directions), std::move(axes.origin), {}};
  for (const double fraction : axes.fractions) {
    const std::string percent =
        fraction < 0.01 ? "under 1" : join_text(std::lround(100 * fraction));
    view.labels.push_back(
        join_text("principal axis ", view.labels.size() + 1, " (", percent, "% of the spread)"));
  }
  return view;
}

std::string legend_label(const MixtureComponents& model, Index j) {
  if (model.count() > most_in_legend) return {};
  const double percent = std::round(1000 * model.weight(j)) / 10;
  return join_text("cluster ", j, " (", percent, "%)");
}

void add_scatter(const Mixture& mixture, const MixtureComponents& model, const Tensor& rows,
                 const View& view, Chart& chart) {
  const MixturePrediction prediction = mixture.predict(rows);
  const Values values = rows.to_vector();
  Series anomalies{.color = colors::ink, .label = "anomaly"};
  for (Index j = 0; j < model.count(); ++j) chart.series.push_back({.color = series_color(j)});
  for (Index row = 0; row < rows.shape()[0]; ++row) {
    Series& series = prediction.anomalies.values<std::int32_t>()[row] == 1
                         ? anomalies
                         : chart.series[prediction.clusters.values<std::int32_t>()[row]];
    series.points.push_back(
        view.place(std::span(values).subspan(row * model.columns(), model.columns())));
  }
  if (!anomalies.points.empty()) chart.series.push_back(std::move(anomalies));
  for (Index j = 0; j < model.count(); ++j) {
    chart.series.push_back(ellipse(view.place(model.mean(j)), view.covariance(model, j, 0, 0),
                                   view.covariance(model, j, 0, 1), view.covariance(model, j, 1, 1),
                                   2, series_color(j)));
    chart.series.back().label = legend_label(model, j);
  }
  chart.y.label = view.labels[1];
}

void add_density(const MixtureComponents& model, const Tensor& rows, const View& view,
                 Chart& chart) {
  const Values values = rows.to_vector();
  Values observed;
  for (Index row = 0; row < rows.shape()[0]; ++row) {
    const double x =
        view.coordinate(0, std::span(values).subspan(row * model.columns(), model.columns()));
    if (!std::isnan(x)) observed.push_back(x);
  }
  if (!observed.empty()) chart.series.push_back(histogram(observed, 0, {200, 205, 211}));
  // The curve is sampled around every component's mean, so that a narrow one is not stepped over.
  Values places;
  for (Index j = 0; j < model.count(); ++j) {
    for (int step = -70; step <= 70; ++step) {
      places.push_back(view.coordinate(0, model.mean(j)) +
                       step * std::sqrt(view.covariance(model, j, 0, 0)) / 20);
    }
  }
  std::ranges::sort(places);
  Series total{.mark = Mark::line, .color = colors::ink, .label = "mixture", .size = 3};
  for (const double x : places) total.points.push_back({x, 0});
  std::vector<Series> parts;
  for (Index j = 0; j < model.count(); ++j) {
    const double mean = view.coordinate(0, model.mean(j));
    const double variance = view.covariance(model, j, 0, 0);
    parts.push_back({Mark::line, {}, series_color(j), legend_label(model, j), 1.5});
    for (Point& point : total.points) {
      const double distance = std::pow(point.x - mean, 2) / variance;
      const double height =
          model.weight(j) * std::exp(-(distance + log_two_pi) / 2) / std::sqrt(variance);
      point.y += height;
      if (distance < 16) parts.back().points.push_back({point.x, height});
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
  const MixtureComponents model(mixture);
  const View view = !axes.empty() ? column_view(mixture, axes)
                    : size == 1   ? column_view(mixture, {0})
                    : size == 2   ? column_view(mixture, {0, 1})
                                  : principal_view(model);
  Chart chart{.title = join_text(model.count(), " ", mixture.covariance_type(),
                                 model.count() == 1 ? " component" : " components"),
              .x = {view.labels[0]}};
  if (view.directions.size() == 1) {
    add_density(model, rows, view, chart);
  } else {
    add_scatter(mixture, model, rows, view, chart);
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
