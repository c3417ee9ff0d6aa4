#include "mixture/search/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/watch.hpp"

namespace polyad::mixture {

// A column that is nearly constant has a tiny deviation, and its few other values would decide the
// distances. Its floor tells how far apart its values really lie.
Matrix standard_metric(const Limits& limits) {
  Values variances(limits.floors.size(), 1.0);
  for (std::size_t c = 0; c < variances.size(); ++c) variances[c] = std::max(1.0, limits.floors[c]);
  for (const auto& [c, value, floor] : limits.repeated_values)
    variances[c] = std::max(variances[c], floor);
  for (double& variance : variances) variance = 1 / variance;
  return {1, std::ssize(variances), variances};
}

// Lloyd's algorithm: assign each row to its nearest centre, and move each centre to the mean of its
// rows.
RowLabels KMeans::cluster(Index count, Rng& rng) const {
  const Stage stage("k-means");
  constexpr int most_iterations = 25;
  constexpr double settled_fraction = 0.002;  // EM will move the last few rows anyway.
  const Index size = rows_->columns();
  Matrix centers = seed(count, rng);
  Matrix totals(count, size + 1);
  RowLabels labels(rows_->count(), no_label);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const double changed = assign(centers, labels, totals);
    if (changed <= settled_fraction * static_cast<double>(rows_->count())) break;
    for (Index j = 0; j < count; ++j) {
      const double weight = totals(j, size);
      if (weight < 1e-9 * rows_->weight()) continue;  // An empty cluster keeps its centre.
      for (Index c = 0; c < size; ++c) centers(j, c) = totals(j, c) / weight;
    }
  }
  return rows_->completed(std::move(labels));
}

namespace {

// Draws a row, given the running total [rows] of their odds.
Index draw(const Values& cumulative, Rng& rng) {
  const auto found = std::ranges::upper_bound(cumulative, rng.uniform() * cumulative.back());
  return std::min(found - cumulative.begin(), std::ssize(cumulative) - 1);
}

// assign() for one block, with distances [centres, width]. Only rows that change their label add to
// the sums. Those are the changes to the totals [centres, columns + 1], and then the number of such
// rows.
void reassign(const Visit& visit, Lines<float> distances, RowLabels& labels) {
  const Lines<const float> x = visit.block.lines<float>();
  auto* const nearest = visit.workspace.take<std::int32_t>(x.width);
  float* const least = distances.data;
  std::fill_n(nearest, x.width, 0);
  for (std::int32_t j = 1; j < distances.count; ++j) {
    const float* const candidate = line(distances, j);
#pragma omp simd
    for (Index row = 0; row < x.width; ++row) {
      nearest[row] += (candidate[row] < least[row] ? 1 : 0) * (j - nearest[row]);
      least[row] = std::min(least[row], candidate[row]);
    }
  }
  for (Index row = 0; row < visit.block.rows(); ++row) {
    std::int32_t& label = labels[visit.first_row + row];
    if (label == nearest[row]) continue;
    const auto add = [&](Index j, double weight) {
      double* const sums = &visit.sums[j * (x.count + 1)];
      for (Index c = 0; c < x.count; ++c) sums[c] += weight * line(x, c)[row];
      sums[x.count] += weight;
    };
    if (label != no_label) add(label, -visit.block.weights<double>()[row]);
    label = nearest[row];
    add(label, visit.block.weights<double>()[row]);
    visit.sums.back() += 1;
  }
}

}  // namespace

KMeans::KMeans(const Rows& rows, Matrix metric)
    : rows_(&rows), metric_(std::move(metric)), norms_(rows.count()), weights_(rows.count()) {
  const PoolVector<float> factors = converted<float>(metric_.values());
  rows.for_each([&](const Visit& visit) {
    const Lines<const float> x = visit.block.lines<float>();
    const Lines<float> transformed = visit.workspace.take_lines<float>(x.count, x.width);
    const bool dense = metric_.rows() > 1;
    if (dense) product_kernels<float>().combine(factors.data(), x, transformed);
    for (Index c = 0; c < x.count; ++c) {
      for (Index row = 0; row < visit.block.rows(); ++row) {
        const float value = line(x, c)[row];
        norms_[visit.first_row + row] +=
            value * (dense ? line(transformed, c)[row] : factors[c] * value);
      }
    }
    std::copy_n(visit.block.weights<float>(), visit.block.rows(), &weights_[visit.first_row]);
  });
}

// The squared distance is x' metric x - 2 centre' metric x + centre' metric centre. Only the middle
// term needs a product for each block.
template <class Body>
Values KMeans::sum_with_distances(const Matrix& centers, Pass pass, Index sum_count,
                                  const Body& body) const {
  Matrix transformed = metric_.rows() > 1 ? product(centers, metric_) : centers;
  for (Index j = 0; j < transformed.rows() && metric_.rows() == 1; ++j) {
    for (Index c = 0; c < transformed.columns(); ++c) transformed(j, c) *= metric_(0, c);
  }
  const PoolVector<float> factors = converted<float>(transformed.values(), -2);
  std::vector<float> lengths(centers.rows());
  for (Index j = 0; j < centers.rows(); ++j) {
    lengths[j] = static_cast<float>(dot(transformed.row(j), centers.row(j)));
  }
  count_flops(rows_->count(), centers.rows(), 2 * centers.columns() + 3);
  return (rows_->*pass)(sum_count, [&](const Visit& visit) {
    const auto distances = visit.workspace.take_lines<float>(centers.rows(), visit.block.width());
    product_kernels<float>().combine(factors.data(), visit.block.lines<float>(), distances);
    const float* const norms = &norms_[visit.first_row];
    const Index rows = visit.block.rows();
    for (Index j = 0; j < centers.rows(); ++j) {
      float* const distance = line(distances, j);
      const float length = lengths[j];
#pragma omp simd
      for (Index row = 0; row < rows; ++row) distance[row] += norms[row] + length;
    }
    body(visit, distances);
  });
}

// Greedy k-means++. For each new centre, a few rows are drawn with odds in proportion to their
// squared distance from the nearest centre so far. The one that most lowers the sum of those
// distances is kept.
Matrix KMeans::seed(Index count, Rng& rng) const {
  const Index rows = rows_->count();
  Matrix centers(count, rows_->columns());
  std::vector<float> nearest(rows, std::numeric_limits<float>::max());
  Values cumulative(rows);
  for (Index j = 0; j < count; ++j) {
    double total = 0;
    for (Index row = 0; row < rows; ++row) {
      cumulative[row] = total += weights_[row] * (j == 0 ? 1.0 : nearest[row]);
    }
    const Index tries = j == 0 ? 1 : 2 + static_cast<Index>(std::log(count));
    Matrix candidates(tries, centers.columns());
    for (Index i = 0; i < tries; ++i) rows_->copy_row(draw(cumulative, rng), candidates.row(i));
    PoolVector<float> outcomes(tries * rows);  // What `nearest` would become with each candidate.
    const Values costs = sum_with_distances(
        candidates, &Rows::sum_locally, tries, [&](const Visit& visit, Lines<float> distances) {
          for (Index i = 0; i < tries; ++i) {
            double cost = 0;
            for (Index row = visit.first_row; row < visit.first_row + visit.block.rows(); ++row) {
              const float distance = std::max(line(distances, i)[row - visit.first_row], 0.0F);
              cost += weights_[row] * (outcomes[i * rows + row] = std::min(distance, nearest[row]));
            }
            visit.sums[i] += cost;
          }
        });
    const Index best = std::ranges::min_element(costs) - costs.begin();
    std::ranges::copy(candidates.row(best), centers.row(j).begin());
    std::copy_n(&outcomes[best * rows], rows, nearest.begin());
  }
  return centers;
}

double KMeans::assign(const Matrix& centers, RowLabels& labels, Matrix& totals) const {
  const Values changes = sum_with_distances(
      centers, &Rows::sum, totals.size() + 1,
      [&](const Visit& visit, Lines<float> distances) { reassign(visit, distances, labels); });
  add_scaled(totals.values(), 1, changes);
  return changes.back();
}

}  // namespace polyad::mixture
