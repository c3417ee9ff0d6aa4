#include "mixture/clusters/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

constexpr std::int32_t background = MixtureFamily::background;
// A component is much lower than another if its log density is less by this.
constexpr double much_lower = 1.2;

// [clusters]
Values weights_of(const Gaussians& model, const ClusterLabels& labels) {
  Values weights(count_clusters(labels));
  for (Index j = 0; j < model.count(); ++j) {
    if (labels[j] != background) weights[labels[j]] += model.components[j].weight;
  }
  return weights;
}

}  // namespace

Index count_clusters(const ClusterLabels& labels) { return std::ranges::max(labels) + 1; }

ClusterLabels separate_clusters(Index components) {
  ClusterLabels labels(components);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

void sort_by_weight(Gaussians& model, ClusterLabels& labels) {
  const Values weights = weights_of(model, labels);
  ClusterLabels order = separate_clusters(model.count());
  std::ranges::stable_sort(order, {}, [&](Index j) {
    return std::tuple(labels[j] == background ? 0 : -weights[labels[j]], labels[j],
                      -model.components[j].weight);
  });
  const Gaussians old_model = model;
  const ClusterLabels old = labels;
  std::int32_t cluster = 0;
  for (Index place = 0; place < model.count(); ++place) {
    const Index j = order[place];
    if (place > 0 && old[j] != old[order[place - 1]]) ++cluster;
    model.components[place] = old_model.components[j];
    labels[place] = old[j] == background ? background : cluster;
  }
}

Grouping::Grouping(const Problem& problem, const Gaussians& model, double table_rows)
    : model_(model), table_rows_(table_rows), heights_(model.count()) {
  const Stage stage("group the components");
  memberships_ = memberships_of(problem.rows, model, 0.002);
  borders_ = find_borders(problem, model, memberships_);
  for_each_component(model, [&](Index j) {
    heights_[j] = std::log(model.components[j].weight) - model.components[j].log_determinant() / 2;
  });
  std::ranges::stable_sort(borders_, {}, [&](const Border& border) {
    return std::pair(-std::min(heights_[border.first], heights_[border.second]), border.valley);
  });
}

// A few stray rows are no cluster, and neither is noise that is spread under several.
ClusterLabels Grouping::clusters(double evidence) const {
  std::vector<bool> is_background(model_.count());
  const ClusterLabels first = join(evidence, is_background);
  const Values weights = weights_of(model_, first);
  for (Index j = 0; j < model_.count(); ++j) {
    is_background[j] = is_stray(j, weights[first[j]]) || is_noise(j, first);
  }
  // Nor is a clump in that noise.
  const std::vector<bool> is_base = is_background;
  for (Index j = 0; j < model_.count(); ++j) {
    for (Index i = 0; i < model_.count() && is_base[j]; ++i) {
      if (first[i] == first[j] && heights_[i] < heights_[j] + much_lower &&
          model_.components[i].weight < model_.components[j].weight / 4)
        is_background[i] = true;
    }
  }
  return std::ranges::count(is_background, false) == 0 ? first : join(evidence, is_background);
}

// A few more rows are strays too, if they are scattered far more widely than the bulk.
bool Grouping::is_stray(Index j, double cluster_weight) const {
  const double rows = cluster_weight * table_rows_;
  if (rows < most_outlier_rows) return cluster_weight < 0.1;
  if (rows >= least_peak_rows || cluster_weight > 0.02) return false;
  const Component& bulk = *std::ranges::max_element(model_.components, {}, &Component::weight);
  for (Index c = 0; c < model_.dimensions(); ++c) {
    if (model_.components[j].total_variance(c) > 100 * bulk.total_variance(c)) return true;
  }
  return false;
}

ClusterLabels Grouping::largest(Index count) const {
  ClusterLabels labels = clusters();
  while (count_clusters(labels) > count) {
    const Values weights = weights_of(model_, labels);
    const Index smallest = std::ranges::min_element(weights) - weights.begin();
    if (weights[smallest] * static_cast<double>(count) > sliver_share) return {};
    for (std::int32_t& label : labels)
      label = label == smallest ? background : label - (label > smallest ? 1 : 0);
  }
  return count_clusters(labels) == count ? labels : ClusterLabels();
}

ClusterLabels Grouping::exactly(Index count) const {
  if (ClusterLabels labels = largest(count); !labels.empty()) return labels;
  for (const double evidence : {2.5, 1.5, 3.0, 1.0, 3.5, 0.5}) {
    ClusterLabels labels = clusters(evidence);
    if (count_clusters(labels) == count) return labels;
  }
  return {};
}

ClusterLabels Grouping::join(double evidence, const std::vector<bool>& is_background) const {
  ClusterLabels peaks = separate_clusters(model_.count());  // The highest that each is joined to.
  for (const auto& [i, j, valley] : borders_) {
    if (is_background[i] || is_background[j] || valley > evidence) continue;
    const auto [lower, higher] =
        std::ranges::minmax({peaks[i], peaks[j]}, {}, [&](Index peak) { return heights_[peak]; });
    double rows = 0;
    for (Index k = 0; k < model_.count(); ++k)
      rows += peaks[k] == lower ? model_.components[k].weight * table_rows_ : 0;
    const bool is_low_pass = std::min(heights_[i], heights_[j]) < heights_[lower] - much_lower;
    if (is_low_pass && rows >= least_peak_rows) continue;
    std::ranges::replace(peaks, lower, higher);
  }
  ClusterLabels labels(model_.count(), background);
  std::int32_t count = 0;
  for (Index j = 0; j < model_.count(); ++j) {
    if (peaks[j] == j && !is_background[j]) labels[j] = count++;
  }
  for (Index j = 0; j < model_.count(); ++j) labels[j] = labels[peaks[j]];
  return labels;
}

// A wide cluster may underlie its neighbours too. But it has about as many rows as they have, and
// is not vastly wider.
bool Grouping::is_noise(Index j, const ClusterLabels& labels) const {
  constexpr double within_bulk = 5;  // A squared Mahalanobis distance.
  const Component& wide = model_.components[j];
  if (wide.weight > 0.4) return false;
  const auto count = static_cast<double>(count_clusters(labels));
  const double least_width = wide.weight * count < 0.75 ? 2 : 8;  // Times that of a cluster on it.
  std::set<std::int32_t> above;
  for (Index i = 0; i < model_.count(); ++i) {
    const Component& other = model_.components[i];
    const double log_volume = heights_[i] - heights_[j] + std::log(wide.weight / other.weight);
    if (heights_[i] < heights_[j] + much_lower || above.contains(labels[i]) ||
        log_volume < static_cast<double>(model_.dimensions()) * std::log(least_width)) {
      continue;
    }
    Values offset = other.mean;
    add_scaled(offset, -1, wide.mean);
    if (dot(offset, precision_times(wide, offset)) < within_bulk) above.insert(labels[i]);
  }
  return above.size() > 1;
}

template <class Body>
void Grouping::for_each_row(const ClusterLabels& labels, const Body& body) const {
  Values weights(count_clusters(labels));
  for_each_row_of<Membership>(memberships_, [&](std::span<const Membership> row) {
    std::ranges::fill(weights, 0.0);
    double total = 0;
    for (const auto& [unused, j, weight] : row) {
      if (labels[j] == background) continue;
      weights[labels[j]] += weight;
      total += weight;
    }
    for (Index cluster = 0; cluster < std::ssize(weights); ++cluster) {
      if (weights[cluster] > 0) body(cluster, weights[cluster], weights[cluster] / total);
    }
  });
}

double Grouping::ambiguity(const ClusterLabels& labels) const {
  Values sizes(count_clusters(labels)), doubts(sizes.size());
  for_each_row(labels, [&](Index cluster, double weight, double probability) {
    sizes[cluster] += weight;
    doubts[cluster] += weight * (1 - probability);
  });
  double worst = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    worst = std::max(worst, sizes[i] > 0 ? doubts[i] / sizes[i] : 1);
  return worst;
}

double Grouping::entropy(const ClusterLabels& labels) const {
  double total = 0, entropy = 0;
  for_each_row(labels, [&](Index /*cluster*/, double weight, double probability) {
    total += weight;
    entropy -= weight * std::log(probability);
  });
  return entropy / total;
}

Gaussians Grouping::peaks(const ClusterLabels& labels) const {
  Gaussians result = model_.with_components(std::vector<Component>(count_clusters(labels)));
  Values highest(result.count(), -HUGE_VAL);
  for (Index j = 0; j < model_.count(); ++j) {
    if (labels[j] == background) continue;
    Component& peak = result.components[labels[j]];
    const double weight = peak.weight + model_.components[j].weight;
    if (heights_[j] > highest[labels[j]]) {
      highest[labels[j]] = heights_[j];
      peak = model_.components[j];
    }
    peak.weight = weight;
  }
  return result;
}

}  // namespace polyad::mixture
