#include "plot/mixture_charts.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/gaussians.hpp"
#include "plot/principal_axes.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

constexpr Index most_in_legend = 12;

// Coordinates are directions (x - origin).
struct View {
  Matrix directions;
  Values origin;
  std::vector<std::string> labels;

  // NaN if a cell that it depends on is missing.
  double coordinate(Index axis, std::span<const double> x) const {
    double total = 0;
    for (Index c = 0; c < directions.columns(); ++c) {
      if (directions(axis, c) != 0) total += directions(axis, c) * (x[c] - origin[c]);
    }
    return total;
  }
  Point place(std::span<const double> x) const { return {coordinate(0, x), coordinate(1, x)}; }
  double covariance(const Component& component, Index first, Index second) const {
    if (component.dense()) {
      return dot(directions.row(first), times_vector(component.covariance, directions.row(second)));
    }
    double total = 0;
    for (Index c = 0; c < directions.columns(); ++c) {
      total += directions(first, c) * directions(second, c) * component.variance(c);
    }
    return total;
  }
};

View column_view(const Mixture& mixture, const std::vector<Index>& axes) {
  View view{Matrix(std::ssize(axes), mixture.dimensions()), Values(mixture.dimensions()), {}};
  for (Index axis = 0; const Index c : axes) {
    require(c >= 0 && c < mixture.dimensions(), "the mixture has no column ", c + 1);
    view.directions(axis++, c) = 1;
    view.labels.push_back(mixture.columns().empty() ? join_text("column ", c + 1)
                                                    : mixture.columns()[c]);
  }
  return view;
}

View principal_view(const Gaussians& model) {
  PrincipalAxes axes = principal_axes(model, 2);
  View view{std::move(axes.directions), std::move(axes.origin), {}};
  for (const double share : axes.shares) {
    const std::string percent = share < 0.01 ? "under 1" : join_text(std::lround(100 * share));
    view.labels.push_back(
        join_text("principal axis ", view.labels.size() + 1, " (", percent, "% of the spread)"));
  }
  return view;
}

std::string legend_label(const Gaussians& model, Index j) {
  if (model.count() > most_in_legend) return {};
  const double percent = std::round(1000 * model.components[j].weight) / 10;
  return join_text("cluster ", j, " (", percent, "%)");
}

void add_scatter(const Mixture& mixture, const Gaussians& model, const Tensor& rows,
                 const View& view, Chart& chart) {
  const MixturePrediction prediction = mixture.predict(rows);
  const Matrix values = to_matrix(rows);
  Series anomalies{.color = colors::ink, .label = "anomaly"};
  for (Index j = 0; j < model.count(); ++j) chart.series.push_back({.color = series_color(j)});
  for (Index row = 0; row < values.rows(); ++row) {
    Series& series = prediction.anomalies.values<std::int32_t>()[row] == 1
                         ? anomalies
                         : chart.series[prediction.clusters.values<std::int32_t>()[row]];
    series.points.push_back(view.place(values.row(row)));
  }
  if (!anomalies.points.empty()) chart.series.push_back(std::move(anomalies));
  for (Index j = 0; j < model.count(); ++j) {
    const Component& each = model.components[j];
    chart.series.push_back(ellipse(view.place(each.mean), view.covariance(each, 0, 0),
                                   view.covariance(each, 0, 1), view.covariance(each, 1, 1), 2,
                                   series_color(j)));
    chart.series.back().label = legend_label(model, j);
  }
  chart.y.label = view.labels[1];
}

void add_density(const Gaussians& model, const Tensor& rows, const View& view, Chart& chart) {
  const Matrix values = to_matrix(rows);
  Values observed;
  for (Index row = 0; row < values.rows(); ++row) {
    const double x = view.coordinate(0, values.row(row));
    if (!std::isnan(x)) observed.push_back(x);
  }
  if (!observed.empty()) chart.series.push_back(histogram(observed, 0, {200, 205, 211}));
  // Every component brings its own points, so that a narrow one is not stepped over.
  Values places;
  for (const Component& each : model.components) {
    for (int step = -70; step <= 70; ++step) {
      places.push_back(view.coordinate(0, each.mean) +
                       step * std::sqrt(view.covariance(each, 0, 0)) / 20);
    }
  }
  std::ranges::sort(places);
  Series total{.mark = Mark::line, .color = colors::ink, .label = "mixture", .size = 3};
  for (const double x : places) total.points.push_back({x, 0});
  std::vector<Series> parts;
  for (Index j = 0; j < model.count(); ++j) {
    const Component& each = model.components[j];
    const double mean = view.coordinate(0, each.mean);
    const double variance = view.covariance(each, 0, 0);
    parts.push_back({Mark::line, {}, series_color(j), legend_label(model, j), 1.5});
    for (Point& point : total.points) {
      const double distance = std::pow(point.x - mean, 2) / variance;
      const double height =
          each.weight * std::exp(-(distance + log_two_pi) / 2) / std::sqrt(variance);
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
  const Gaussians model = to_gaussians(mixture.weights(), mixture.means(), mixture.covariances(),
                                       mixture.covariance_type(), Scaling::identity(size));
  const View view = !axes.empty() ? column_view(mixture, axes)
                    : size == 1   ? column_view(mixture, {0})
                    : size == 2   ? column_view(mixture, {0, 1})
                                  : principal_view(model);
  Chart chart{.title = join_text(model.count(), " ", model.type,
                                 model.count() == 1 ? " component" : " components"),
              .x = {view.labels[0]}};
  if (view.directions.rows() == 1) {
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
  Values contenders;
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
    if (candidate.covariance == chosen.covariance_type()) contenders.push_back(candidate.bic);
    chart.series.back().points.push_back(point);
  }
  // A type that is far behind would squeeze the contest into one flat line.
  if (contenders.size() > 1) {
    const auto [least, most] = std::ranges::minmax(contenders);
    const double lowest = std::ranges::min(candidates, {}, &MixtureCandidate::bic).bic;
    chart.y.high = most + (most - least) / 4 + 1;
    chart.y.low = lowest - (*chart.y.high - lowest) / 20;
  }
  chart.series.push_back(std::move(winner));
  if (!doubtful.points.empty()) chart.series.push_back(std::move(doubtful));
  return chart;
}

}  // namespace polyad::mixture
