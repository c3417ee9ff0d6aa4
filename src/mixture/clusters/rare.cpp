#include "mixture/clusters/rare.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

constexpr Index most_strays = 300;
constexpr Index most_failures = 20;
constexpr double least_gain_per_row = 5;  // A group that gains less is a cluster's own tail.

// The log density, the weight, and then the values. Whole strays are compared, so that their order
// never depends on threads or ranks.
using Stray = Values;

void keep_worst(std::vector<Stray>& strays) {
  std::ranges::sort(strays);
  strays.resize(std::min(std::ssize(strays), most_strays));
}

std::vector<Stray> worst_rows(const Rows& rows, const RowPartition& partition,
                              const Gaussians& model) {
  const Density density(model, rows.has_gaps());
  std::vector<Stray> strays;
  double bar = HUGE_VAL;
  std::mutex mutex;
  rows.for_each([&](const Visit& visit) {
    const Posterior<double> posterior = density.posterior<double>(visit.block, visit.workspace);
    for (const Gap& gap : visit.block.gaps()) posterior.log_densities[gap.row] = NAN;
    const std::lock_guard lock(mutex);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      const double log_density = posterior.log_densities[row] + density.offset();
      const double weight = visit.block.weights<double>()[row];
      if (!(log_density <= bar) || weight == 0) continue;
      Stray& stray = strays.emplace_back(Stray{log_density, weight});
      for (Index c = 0; c < rows.columns(); ++c)
        stray.push_back(line(visit.block.lines<double>(), c)[row]);
    }
    if (std::ssize(strays) < 2 * most_strays) return;
    keep_worst(strays);
    bar = strays.back().front();
  });
  Values flat;
  for (const Stray& stray : strays) flat.insert(flat.end(), stray.begin(), stray.end());
  flat = partition.joined(std::move(flat));
  strays.clear();
  for (auto at = flat.begin(); at != flat.end(); at += rows.columns() + 2) {
    strays.emplace_back(at, at + rows.columns() + 2);
  }
  keep_worst(strays);
  return strays;
}

// [strays]: their log densities under one component of weight 1.
Values log_densities_under(const Gaussians& single, const Rows& rows) {
  const Density density(single, false);
  Values result(rows.count());
  rows.for_each([&](const Visit& visit) {
    const double* const values =
        density.posterior<double>(visit.block, visit.workspace).log_densities;
    for (Index row = 0; row < visit.block.rows(); ++row) {
      result[visit.first_row + row] = values[row] + density.offset();
    }
  });
  return result;
}

}  // namespace

// A trial component has the shape of the largest one, and EM moves only its mean and its weight.
// The rows that are not at hand lose a little to it, and gain nothing.
void add_rare_clusters(const Problem& all, const RowPartition& partition, Gaussians& model,
                       ClusterLabels& labels) {
  const Stage stage("look for rare clusters");
  const std::vector<Stray> strays = worst_rows(all.rows, partition, model);
  const Index count = std::ssize(strays);
  if (count == 0) return;
  Values values;
  for (const Stray& stray : strays) values.insert(values.end(), stray.begin() + 2, stray.end());
  const Rows rows = Rows::of_tensor(to_tensor(values, {count, model.dimensions()}));
  const double price = std::log(all.row_count()) * static_cast<double>(model.dimensions() + 1);
  Gaussians single =
      model.with_components({std::ranges::max(model.components, {}, &Component::weight)});
  Component& trial = single.components.front();
  trial.weight = 1;
  std::vector<bool> is_used(count);
  for (Index seed = 0, failures = 0; seed < count && failures < most_failures; ++seed) {
    if (is_used[seed]) continue;
    trial.mean.assign(strays[seed].begin() + 2, strays[seed].end());
    double size = most_outlier_rows, gain = 0;
    Values responsibilities(count);
    for (int step = 0; step < 5 && size > 0.5; ++step) {
      const Values log_densities = log_densities_under(single, rows);
      const double log_weight = std::log(size / all.row_count());
      gain = -std::exchange(size, 0.0);
      Values sum(model.dimensions());
      for (Index i = 0; i < count; ++i) {
        if (is_used[i]) continue;
        const double log_odds = log_weight + log_densities[i] - strays[i][0];
        const double copies = strays[i][1] / all.limits.row_weight;
        responsibilities[i] = 1 / (1 + std::exp(-log_odds));
        gain += copies * (std::max(log_odds, 0.0) + std::log1p(std::exp(-std::abs(log_odds))));
        size += copies * responsibilities[i];
        add_scaled(sum, copies * responsibilities[i], std::span(strays[i]).subspan(2));
      }
      for (Index c = 0; c < model.dimensions() && size > 0.5; ++c) trial.mean[c] = sum[c] / size;
    }
    for (Index i = 0; i < count; ++i) is_used[i] = is_used[i] || responsibilities[i] > 0.5;
    if (size < most_outlier_rows || gain < std::max(price, least_gain_per_row * size)) {
      ++failures;
      continue;
    }
    model.components.emplace_back(trial).weight = size / all.row_count();
    labels.push_back(static_cast<std::int32_t>(count_clusters(labels)));
  }
  constrain(model, all.limits);
}

}  // namespace polyad::mixture
