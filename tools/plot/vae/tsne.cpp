#include "plot/vae/tsne.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/threads/parallel.hpp"
#include "polyad/ops.hpp"

namespace polyad {
namespace {

constexpr double perplexity = 30;  // Roughly, how many neighbours each point has.
constexpr std::int64_t iterations = 400, early_iterations = 100;
constexpr double early_exaggeration = 12;

Tensor joint_probabilities(const Tensor& rows);
std::vector<Point> kl_gradient(const Tensor& p, const std::vector<Point>& points,
                               double exaggeration);

}  // namespace

// P says how near each pair of rows is, and Q says the same of their points on the map. The points
// follow gradient descent with momentum on KL(P || Q). At first P is exaggerated, which lets
// clusters form and move past each other.
std::vector<Point> tsne(const Tensor& rows, Rng rng, const ProgressCallback& progress) {
  const std::int64_t count = rows.shape()[0];
  std::vector<Point> points(count), velocities(count);
  if (count < 2) return points;
  for (Point& point : points) point = {1e-2 * rng.normal(), 1e-2 * rng.normal()};
  const Tensor p = joint_probabilities(rows);

  for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
    const bool early = iteration < early_iterations;
    const double exaggeration = early ? early_exaggeration : 1, momentum = early ? 0.5 : 0.8;
    // Each point's attraction sums to about exaggeration / count, so a longer step would overshoot.
    const double rate = static_cast<double>(count) / exaggeration;
    const std::vector<Point> gradient = kl_gradient(p, points, exaggeration);
    for (std::int64_t i = 0; i < count; ++i) {
      for (const auto axis : {&Point::x, &Point::y}) {
        velocities[i].*axis = momentum * velocities[i].*axis - rate * gradient[i].*axis;
        points[i].*axis += velocities[i].*axis;
      }
    }
    if (progress) progress({"t-SNE", iteration + 1, iterations, ""});
  }
  return points;
}

namespace {

// Replaces the squared distances from row i by the probabilities p(j | i) under a Gaussian around
// it. Bisection finds the Gaussian's precision at which they have the wanted entropy.
// row [count], in place
void to_conditional_probabilities(std::span<double> row, std::size_t i, double entropy) {
  std::vector<double> distances(row.begin(), row.end());
  distances[i] = std::ranges::max(distances);
  // Measuring from the nearest neighbour keeps the exponentials from all being 0.
  const double nearest = std::ranges::min(distances);
  double low = -30, high = 30, total = 0;  // Bounds on the logarithm of the precision.
  for (int halving = 0; halving < 16; ++halving) {
    const double middle = (low + high) / 2, precision = std::exp(middle);
    double weighted = total = 0;
    for (std::size_t j = 0; j < row.size(); ++j) {
      const double exponent = precision * (distances[j] - nearest);
      row[j] = j == i ? 0 : std::exp(-exponent);
      total += row[j];
      weighted += row[j] * exponent;
    }
    (std::log(total) + weighted / total > entropy ? low : high) = middle;
  }
  for (double& probability : row) probability /= total;
}

// p_ij = (p(j | i) + p(i | j)) / (2 count)
// rows [count, dimensions] -> f64 [count, count]
Tensor joint_probabilities(const Tensor& rows) {
  const std::int64_t count = rows.shape()[0];
  const Tensor x = cast(rows, DType::f64);
  const Tensor norms = sum(square(x), 1, true);
  Tensor pairs = norms + transpose(norms) - 2 * matmul(x, transpose(x));  // Squared distances.
  const std::span<double> entries = pairs.mutable_values<double>();
  const double entropy = std::log(std::clamp(static_cast<double>(count) / 4, 1.5, perplexity));
  parallel_for(count, [&](std::int64_t i, int /*worker*/) {
    to_conditional_probabilities(entries.subspan(i * count, count), i, entropy);
  });
  return (pairs + transpose(pairs)) / static_cast<double>(2 * count);
}

// One point's sums over all others j, with the Student-t kernel w_ij = 1 / (1 + |y_i - y_j|^2).
struct Forces {
  Point attraction;    // Of p_ij w_ij (y_i - y_j).
  Point repulsion;     // Of w_ij^2 (y_i - y_j).
  double weight = -1;  // Of w_ij. The start cancels the point's own w_ii of 1.
};

// points [count], p [count]: this point's row of P
Forces forces_on(Point point, const std::vector<Point>& points, const double* p) {
  Forces forces;
  for (const Point& other : points) {
    const double x = point.x - other.x, y = point.y - other.y;
    const double weight = 1 / (1 + x * x + y * y), pull = *p++ * weight;
    forces.attraction.x += pull * x;
    forces.attraction.y += pull * y;
    forces.repulsion.x += weight * weight * x;
    forces.repulsion.y += weight * weight * y;
    forces.weight += weight;
  }
  return forces;
}

// The gradient at y_i is 4 sum_j (p_ij - q_ij) w_ij (y_i - y_j), where q_ij = w_ij / (the sum of
// all w). Splitting it into attraction and repulsion lets one pass over the pairs find that sum as
// well. The factor 4 is left to the learning rate.
// p [count, count], points [count] -> [count]
std::vector<Point> kl_gradient(const Tensor& p, const std::vector<Point>& points,
                               double exaggeration) {
  const std::int64_t count = std::ssize(points);
  const double* const entries = p.values<double>().data();
  std::vector<Forces> forces(count);
  parallel_for(count, [&](std::int64_t i, int /*worker*/) {
    forces[i] = forces_on(points[i], points, entries + i * count);
  });
  const double total =
      std::accumulate(forces.begin(), forces.end(), 0.0,
                      [](double sum, const Forces& one) { return sum + one.weight; });
  std::vector<Point> gradient(count);
  std::ranges::transform(forces, gradient.begin(), [&](const Forces& one) {
    return Point{exaggeration * one.attraction.x - one.repulsion.x / total,
                 exaggeration * one.attraction.y - one.repulsion.y / total};
  });
  return gradient;
}

}  // namespace
}  // namespace polyad
