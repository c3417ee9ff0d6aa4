#include "cli/gmm/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "plot/mixture/components.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

using mixture::MixtureComponents;

// Prints the BIC of each candidate, with a row for each count and a column for each type.
void print_comparison(const MixtureFit& fit, Console& console) {
  std::set<Covariance> types;
  std::map<std::int64_t, std::map<Covariance, std::string>> cells;
  bool has_doubts = false;
  const auto is_chosen = [&](const MixtureCandidate& candidate) {
    return candidate.covariance == fit.mixture.covariance_type() &&
           candidate.components == fit.mixture.components();
  };
  for (const MixtureCandidate& candidate : fit.candidates) {
    types.insert(candidate.covariance);
    has_doubts = has_doubts || candidate.doubtful;
    cells[candidate.components][candidate.covariance] =
        fixed(candidate.bic, 1) + (is_chosen(candidate) && candidate.doubtful ? "?*"
                                   : is_chosen(candidate)                     ? " *"
                                   : candidate.doubtful                       ? " ?"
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
      " (lower is better; * chosen", has_doubts ? "; ? flattered by having too few rows" : "",
      ")\n", table);
  const MixtureCandidate lowest = std::ranges::min(fit.candidates, {}, &MixtureCandidate::bic);
  if (!is_chosen(lowest) && !lowest.doubtful) {
    console.print("The choice also goes by how clear the clusters are.");
  }
  console.print();
}

// One line of a table: some components together, in the data's own units.
struct Group {
  std::vector<std::string> labels;
  double weight = 0;
  std::vector<double> means, variances;  // [columns]
};

Group group_of(const MixtureComponents& components, const std::vector<std::int64_t>& members) {
  Group group;
  for (const std::int64_t j : members) group.weight += components.weight(j);
  for (std::int64_t c = 0; c < components.columns(); ++c) {
    const auto [mean, variance] = components.own_moments(members, c);
    group.means.push_back(mean);
    group.variances.push_back(variance);
  }
  return group;
}

// To two significant digits of the deviation.
std::string mean_and_deviation(const Group& group, std::int64_t c) {
  const double mean = group.means[c];
  const double deviation = std::sqrt(group.variances[c]);
  const int decimals =
      std::isnormal(deviation) ? 1 - static_cast<int>(std::floor(std::log10(deviation))) : 99;
  if (decimals > 8 || decimals < -10) return join_text(mean, " ± ", deviation);
  return fixed(mean, std::max(decimals, 0)) + " ± " + fixed(deviation, std::max(decimals, 0));
}

// The columns in which a group's mean is the most standard deviations from the whole mixture's.
std::vector<std::int64_t> distinctive_columns(const Group& group, const Group& whole,
                                              std::int64_t count) {
  std::vector<std::int64_t> order(group.means.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::int64_t c) {
    return std::pow(group.means[c] - whole.means[c], 2) / whole.variances[c];
  });
  order.resize(count);
  return order;
}

AlignedTable table_of(std::vector<std::string> heading, const std::vector<Group>& groups,
                      const Group& whole, const std::vector<std::string>& names) {
  constexpr std::size_t most_columns = 6;
  constexpr std::int64_t distinctive_count = 3;
  const bool shows_all = names.size() <= most_columns;
  heading.emplace_back("weight");
  if (shows_all) heading.insert(heading.end(), names.begin(), names.end());
  if (!shows_all) heading.emplace_back("most distinctive columns");
  AlignedTable table(heading);
  for (const Group& group : groups) {
    std::vector<std::string> row = group.labels;
    row.push_back(percent(group.weight));
    if (shows_all) {
      for (std::int64_t c = 0; c < std::ssize(names); ++c)
        row.push_back(mean_and_deviation(group, c));
    } else {
      std::vector<std::string> parts;
      for (const std::int64_t c : distinctive_columns(group, whole, distinctive_count)) {
        parts.push_back(names[c] + " = " + mean_and_deviation(group, c));
      }
      row.push_back(joined(parts));
    }
    table.add_row(row);
  }
  return table;
}

std::vector<std::string> transformed_columns(const Mixture& mixture) {
  const std::vector<ColumnTransform> transforms = mixture.family().transforms;
  const std::vector<std::string> all = column_names(mixture);
  std::vector<std::string> names;
  for (std::size_t c = 0; c < transforms.size(); ++c) {
    if (transforms[c].is_active()) names.push_back(all[c]);
  }
  return names;
}

void print_family(const Mixture& mixture, Console& console) {
  const MixtureFamily family = mixture.family();
  if (family.loadings.defined())
    console.print("Factors in each component: ", family.loadings.shape()[1]);
  if (std::isfinite(family.degrees_of_freedom)) {
    console.print("Heavy tails: Student's t with ", family.degrees_of_freedom,
                  " degrees of freedom");
  }
  if (!family.transforms.empty()) {
    console.print("Skewed, and so modelled on a log-like scale: ",
                  list_names(transformed_columns(mixture)));
  }
}

}  // namespace

std::vector<std::string> column_names(const Mixture& mixture) {
  std::vector<std::string> names = mixture.columns();
  while (std::ssize(names) < mixture.dimensions())
    names.push_back(join_text("column_", names.size() + 1));
  return names;
}

void print_components(const Mixture& mixture, Console& console) {
  const std::vector<std::string> names = column_names(mixture);
  const MixtureComponents model(mixture);
  std::vector<std::int64_t> all(model.count());
  std::iota(all.begin(), all.end(), 0);
  const Group whole = group_of(model, all);
  std::vector<Group> clusters, components;
  for (std::int64_t cluster = 0; cluster < mixture.clusters(); ++cluster) {
    std::vector<std::int64_t> members = all;
    std::erase_if(members, [&](std::int64_t j) { return model.cluster(j) != cluster; });
    clusters.emplace_back(group_of(model, members)).labels = {join_text(cluster)};
  }
  if (mixture.clusters() < mixture.components()) {
    for (const std::int64_t j : all) {
      const bool is_noise = model.cluster(j) == MixtureFamily::background;
      components.emplace_back(group_of(model, {j})).labels = {
          join_text(j), is_noise ? "background" : join_text(model.cluster(j))};
    }
    console.print("Components (mean ± standard deviation)\n",
                  table_of({"component", "cluster"}, components, whole, names), '\n');
  }
  console.print("Clusters (mean ± standard deviation)\n",
                table_of({"cluster"}, clusters, whole, names));
  print_family(mixture, console);
}

void print_fit(const MixtureFit& fit, Console& console) {
  const Mixture& mixture = fit.mixture;
  if (fit.candidates.size() > 1) print_comparison(fit, console);
  print_components(mixture, console);
  console.print();
  console.print(mixture::describe_size(mixture), " on ", grouped(fit.rows),
                " rows: log-likelihood ", fixed(fit.log_likelihood, 2), ", BIC ", fixed(fit.bic, 2),
                fit.converged ? ", converged" : ", not converged");
  if (fit.missing_cells > 0) {
    console.print("Missing cells, marginalised out: ", grouped(fit.missing_cells));
  }
  const bool has_tiny_component =
      std::ranges::min(mixture.weights().to_vector()) < mixture.anomaly_weight();
  const std::string also =
      has_tiny_component ? ", or in a component of under " + percent(mixture.anomaly_weight(), 2)
                         : "";
  if (mixture.anomaly_share() > 0) {
    console.print("Anomalies are rows with a tail probability below ", mixture.anomaly_share(),
                  also);
  } else if (std::isfinite(mixture.anomaly_threshold())) {
    console.print("Anomalies are rows with a log density below ", mixture.anomaly_threshold(),
                  also);
  }
}

Json mixture_json(const Mixture& mixture) {
  const MixtureComponents model(mixture);
  const MixtureFamily family = mixture.family();
  Json means = Json::array();
  std::vector<double> cluster_weights(mixture.clusters());
  for (std::int64_t j = 0; j < model.count(); ++j) {
    means.push_back(group_of(model, {j}).means);
    if (model.cluster(j) != MixtureFamily::background)
      cluster_weights[model.cluster(j)] += model.weight(j);
  }
  return Json::object({{"columns", mixture.columns()},
                       {"clusters", mixture.clusters()},
                       {"components", mixture.components()},
                       {"covariance", to_string(mixture.covariance_type())},
                       {"rank", model.rank() > 0 ? Json(model.rank()) : Json()},
                       {"degrees_of_freedom", family.degrees_of_freedom},
                       {"transformed", transformed_columns(mixture)},
                       {"parameters", mixture.free_parameters()},
                       {"cluster_weights", cluster_weights},
                       {"component_clusters", family.clusters},
                       {"weights", mixture.weights().to_vector()},
                       {"means", means}});
}

Json fit_json(const MixtureFit& fit) {
  Json report = mixture_json(fit.mixture);
  report["rows"] = fit.rows;
  report["missing_cells"] = fit.missing_cells;
  report["log_likelihood"] = fit.log_likelihood;
  report["bic"] = fit.bic;
  report["aic"] = fit.aic;
  report["converged"] = fit.converged;
  report["em_iterations"] = fit.em_iterations;
  report["em_seconds"] = fit.em_seconds;
  report["anomaly_share"] = fit.mixture.anomaly_share();
  report["anomaly_threshold"] = fit.mixture.anomaly_threshold();
  report["search_rows"] = fit.search_rows;
  report["candidates"] = candidates_json(fit.candidates);
  report["notes"] = fit.notes;
  return report;
}

}  // namespace polyad::cli
