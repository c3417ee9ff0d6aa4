#include "mixture/search/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

constexpr int most_iterations = 25;
constexpr double settled_share = 0.002;  // EM will move the last few rows anyway.

Index draw(const Values& cumulative, Rng& rng) {
  const auto found = std::ranges::upper_bound(cumulative, rng.uniform() * cumulative.back());
  return std::min(found - cumulative.begin(), std::ssize(cumulative) - 1);
}

// Gives each row its nearest centre. Only rows that move change the sums, which are a row of
// weighted values and their weight for each centre, and then the number of moves.
void reassign(const Visit& visit, Lines<float> distances, Labels& labels) {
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
    if (label >= 0) add(label, -visit.block.weights<double>()[row]);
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
    const Lines<float> pulled = visit.workspace.take_lines<float>(x.count, x.width);
    const bool dense = metric_.rows() > 1;
    if (dense) mixture_kernels<float>().combine(factors.data(), x, pulled);
    for (Index c = 0; c < x.count; ++c) {
      for (Index row = 0; row < visit.block.rows(); ++row) {
        const float value = line(x, c)[row];
        norms_[visit.first_row + row] +=
            value * (dense ? line(pulled, c)[row] : factors[c] * value);
      }
    }
    std::copy_n(visit.block.weights<float>(), visit.block.rows(), &weights_[visit.first_row]);
  });
}

template <class Body>
Values KMeans::measure(const Matrix& centers, Pass pass, Index sum_count, const Body& body) const {
  Matrix pulls = metric_.rows() > 1 ? product(centers, metric_) : centers;
  for (Index j = 0; j < pulls.rows() && metric_.rows() == 1; ++j) {
    for (Index c = 0; c < pulls.columns(); ++c) pulls(j, c) *= metric_(0, c);
  }
  const PoolVector<float> factors = converted<float>(pulls.values(), -2);
  std::vector<float> lengths(centers.rows());
  for (Index j = 0; j < centers.rows(); ++j) {
    lengths[j] = static_cast<float>(dot(pulls.row(j), centers.row(j)));
  }
  count_flops(rows_->count(), centers.rows(), 2 * centers.columns() + 3);
  return (rows_->*pass)(sum_count, [&](const Visit& visit) {
    const auto distances = visit.workspace.take_lines<float>(centers.rows(), visit.block.width());
    mixture_kernels<float>().combine(factors.data(), visit.block.lines<float>(), distances);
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

// Each centre is the best of a few rows, drawn by their squared distance from the centres so far.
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
    PoolVector<float> outcomes(tries * rows);
    const Values costs = measure(
        candidates, &Rows::sum_here, tries, [&](const Visit& visit, Lines<float> distances) {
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

Labels KMeans::cluster(Index count, Rng& rng) const {
  const Stage stage("k-means");
  const Index size = rows_->columns();
  Matrix centers = seed(count, rng);
  Matrix totals(count, size + 1);
  Labels labels(rows_->count(), -1);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Values changes = measure(
        centers, &Rows::sum, totals.size() + 1,
        [&](const Visit& visit, Lines<float> distances) { reassign(visit, distances, labels); });
    if (changes.back() <= settled_share * static_cast<double>(rows_->count())) break;
    add_scaled(totals.values(), 1, changes);
    for (Index j = 0; j < count; ++j) {
      if (totals(j, size) < 1e-9 * rows_->weight()) continue;
      for (Index c = 0; c < size; ++c) centers(j, c) = totals(j, c) / totals(j, size);
    }
  }
  if (rows_->ranks().size() == 1) return labels;
  // Each rank has labelled the same run of the rows in every pass.
  std::erase(labels, -1);
  return concatenated(rows_->ranks(), std::move(labels));
}

}  // namespace polyad::mixture
