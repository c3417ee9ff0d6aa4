#include "cli/gmm/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "plot/mixture/components.hpp"

namespace polyad::cli {
namespace {

using mixture::MixtureComponents;

// Prints the BIC of each candidate, with a row for each count and a column for each type.
void print_comparison(const MixtureFit& fit, Console& console) {
  std::set<Covariance> types;
  std::map<std::int64_t, std::map<Covariance, std::string>> cells;
  bool has_doubts = false;
  for (const MixtureCandidate& candidate : fit.candidates) {
    const bool is_chosen = candidate.covariance == fit.mixture.covariance_type() &&
                           candidate.components == fit.mixture.components();
    types.insert(candidate.covariance);
    has_doubts = has_doubts || candidate.doubtful;
    cells[candidate.components][candidate.covariance] =
        fixed(candidate.bic, 1) + (is_chosen && candidate.doubtful ? "?*"
                                   : is_chosen                     ? " *"
                                   : candidate.doubtful            ? " ?"
                                                                   : "  ");
  }
  std::size_t width = 0;
  for (const auto& row : cells) {
    for (const auto& cell : row.second) width = std::max(width, cell.second.size());
  }
  const auto padded = [&](const std::string& text) {
    return std::string(width - std::min(width, text.size()), ' ') + text;
  };
  std::vector<std::string> heading{"components"};
  for (const Covariance type : types) heading.push_back(padded(to_string(type) + "  "));
  AlignedTable table(heading);
  for (auto& [count, row] : cells) {
    std::vector<std::string> line{join_text(count)};
    for (const Covariance type : types) line.push_back(padded(row[type]));
    table.add_row(line);
  }
  console.print(
      "BIC", fit.search_rows < fit.rows ? " on " + grouped(fit.search_rows) + " sampled rows" : "",
      " (lower is better; * chosen",
      has_doubts ? "; ? flattered by a component of very few rows" : "", ")\n", table, '\n');
}

// Component j's mean and standard deviation in column c, to two significant digits of the latter.
std::string mean_and_deviation(const MixtureComponents& components, std::int64_t j,
                               std::int64_t c) {
  const double mean = components.mean(j)[c];
  const double deviation = std::sqrt(components.variance(j, c));
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(deviation)));
  if (decimals > 8 || decimals < -10) return join_text(mean, " ± ", deviation);
  return fixed(mean, std::max(decimals, 0)) + " ± " + fixed(deviation, std::max(decimals, 0));
}

// The columns in which component j's mean is the most standard deviations from the mixture's.
std::vector<std::int64_t> distinctive_columns(const MixtureComponents& components, std::int64_t j,
                                              std::int64_t count) {
  std::vector<double> distances(components.columns());
  for (std::int64_t c = 0; c < components.columns(); ++c) {
    distances[c] = std::abs(components.mean(j)[c] - components.overall_mean(c)) /
                   components.overall_deviation(c);
  }
  std::vector<std::int64_t> order(components.columns());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::int64_t c) { return distances[c]; });
  order.resize(count);
  return order;
}

}  // namespace

std::vector<std::string> column_names(const Mixture& mixture) {
  std::vector<std::string> names = mixture.columns();
  while (std::ssize(names) < mixture.dimensions())
    names.push_back(join_text("column_", names.size() + 1));
  return names;
}

void print_components(const Mixture& mixture, Console& console) {
  constexpr std::int64_t most_columns = 6;
  constexpr std::int64_t distinctive_count = 3;
  const std::vector<std::string> names = column_names(mixture);
  const bool shows_all = mixture.dimensions() <= most_columns;
  std::vector<std::string> heading{"cluster", "weight"};
  if (shows_all) heading.insert(heading.end(), names.begin(), names.end());
  if (!shows_all) heading.emplace_back("most distinctive columns");
  AlignedTable table(heading);
  const MixtureComponents components(mixture);
  for (std::int64_t j = 0; j < mixture.components(); ++j) {
    std::vector<std::string> row{join_text(j), percent(components.weight(j))};
    if (shows_all) {
      for (std::int64_t c = 0; c < mixture.dimensions(); ++c)
        row.push_back(mean_and_deviation(components, j, c));
    } else {
      std::vector<std::string> parts;
      for (const std::int64_t c : distinctive_columns(components, j, distinctive_count)) {
        parts.push_back(names[c] + " = " + mean_and_deviation(components, j, c));
      }
      row.push_back(joined(parts));
    }
    table.add_row(row);
  }
  console.print("Components (mean ± standard deviation)\n", table);
}

void print_fit(const MixtureFit& fit, Console& console) {
  const Mixture& mixture = fit.mixture;
  if (fit.candidates.size() > 1) print_comparison(fit, console);
  print_components(mixture, console);
  console.print();
  console.print(mixture.components(), ' ', mixture.covariance_type(),
                mixture.components() == 1 ? " component" : " components", " on ", grouped(fit.rows),
                " rows: log-likelihood ", fixed(fit.log_likelihood, 2), ", BIC ", fixed(fit.bic, 2),
                fit.converged ? ", converged" : ", not converged");
  if (fit.missing_cells > 0) {
    console.print("Missing cells, marginalised out: ", grouped(fit.missing_cells));
  }
  if (std::isfinite(mixture.anomaly_threshold())) {
    const bool has_tiny_cluster = mixture.weights().to_vector().back() < mixture.anomaly_weight();
    console.print("Anomalies are rows with a log density below ", mixture.anomaly_threshold(),
                  has_tiny_cluster
                      ? ", or in a cluster of under " + percent(mixture.anomaly_weight(), 2)
                      : "");
  }
}

Json means_json(const Mixture& mixture) {
  const std::vector<double> flat = mixture.means().to_vector();
  Json means = Json::array();
  for (auto row = flat.begin(); row != flat.end(); row += mixture.dimensions()) {
    means.push_back(std::vector<double>(row, row + mixture.dimensions()));
  }
  return means;
}

Json fit_json(const MixtureFit& fit) {
  const Mixture& mixture = fit.mixture;
  return Json::object({{"rows", fit.rows},
                       {"columns", mixture.columns()},
                       {"missing_cells", fit.missing_cells},
                       {"components", mixture.components()},
                       {"covariance", to_string(mixture.covariance_type())},
                       {"parameters", mixture.free_parameters()},
                       {"log_likelihood", fit.log_likelihood},
                       {"bic", fit.bic},
                       {"aic", fit.aic},
                       {"converged", fit.converged},
                       {"em_iterations", fit.em_iterations},
                       {"em_seconds", fit.em_seconds},
                       {"anomaly_threshold", mixture.anomaly_threshold()},
                       {"weights", mixture.weights().to_vector()},
                       {"means", means_json(mixture)},
                       {"search_rows", fit.search_rows},
                       {"candidates", candidates_json(fit.candidates)},
                       {"notes", fit.notes}});
}

}  // namespace polyad::cli
