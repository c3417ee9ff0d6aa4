#include "plot/tsne.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/threads/parallel.hpp"
#include "polyad/ops.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr double perplexity = 30;
constexpr std::int64_t iterations = 400, early_iterations = 100;
constexpr double early_exaggeration = 12;

// Turns one point's squared distances into a Gaussian's probabilities, of the wanted entropy.
void calibrate(std::span<double> row, std::size_t self, double entropy) {
  std::vector<double> distances(row.begin(), row.end());
  distances[self] = std::ranges::max(distances);
  const double nearest = std::ranges::min(distances);
  double low = -30, high = 30, total = 0;  // Bounds on the logarithm of the precision.
  for (int halving = 0; halving < 16; ++halving) {
    const double middle = (low + high) / 2, precision = std::exp(middle);
    double weighted = total = 0;
    for (std::size_t other = 0; other < row.size(); ++other) {
      const double exponent = precision * (distances[other] - nearest);
      row[other] = other == self ? 0 : std::exp(-exponent);
      total += row[other];
      weighted += row[other] * exponent;
    }
    (std::log(total) + weighted / total > entropy ? low : high) = middle;
  }
  for (double& share : row) share /= total;
}

Tensor joint_probabilities(const Tensor& rows) {
  const std::int64_t count = rows.shape()[0];
  const Tensor points = cast(rows, DType::f64);
  const Tensor norms = sum(square(points), 1, true);
  Tensor shares = norms + transpose(norms) - 2 * matmul(points, transpose(points));
  const std::span<double> entries = shares.mutable_values<double>();
  const double entropy = std::log(std::clamp(static_cast<double>(count) / 4, 1.5, perplexity));
  parallel_for(count, [&](std::int64_t row, int /*worker*/) {
    calibrate(entries.subspan(row * count, count), row, entropy);
  });
  return (shares + transpose(shares)) / static_cast<double>(2 * count);
}

// With w = 1 / (1 + distance^2), the gradient is 4 (attraction - repulsion / the sum of all w).
struct Forces {
  Point attraction, repulsion;
  double weight = -1;  // The point's own w of 1 does not count.
};

Forces forces_on(Point point, const std::vector<Point>& points, const double* shares) {
  Forces forces;
  for (const Point& other : points) {
    const double x = point.x - other.x, y = point.y - other.y;
    const double weight = 1 / (1 + x * x + y * y), pull = *shares++ * weight;
    forces.attraction.x += pull * x;
    forces.attraction.y += pull * y;
    forces.repulsion.x += weight * weight * x;
    forces.repulsion.y += weight * weight * y;
    forces.weight += weight;
  }
  return forces;
}

}  // namespace

std::vector<Point> tsne(const Tensor& rows, std::uint64_t seed, const ProgressCallback& progress) {
  const std::int64_t count = rows.shape()[0];
  std::vector<Point> points(count), velocities(count);
  if (count < 2) return points;
  Rng rng = random_stream(seed, Stream::map);
  for (Point& point : points) point = {1e-2 * rng.normal(), 1e-2 * rng.normal()};
  const Tensor joint = joint_probabilities(rows);
  const double* const shares = joint.values<double>().data();

  std::vector<Forces> forces(count);
  for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
    parallel_for(count, [&](std::int64_t row, int /*worker*/) {
      forces[row] = forces_on(points[row], points, shares + row * count);
    });
    const double total =
        std::accumulate(forces.begin(), forces.end(), 0.0,
                        [](double sum, const Forces& one) { return sum + one.weight; });
    const bool early = iteration < early_iterations;
    const double exaggeration = early ? early_exaggeration : 1, momentum = early ? 0.5 : 0.8;
    // Each point's attraction sums to about exaggeration / count, so a longer step would overshoot.
    const double rate = static_cast<double>(count) / exaggeration;
    for (std::int64_t row = 0; row < count; ++row) {
      for (const auto axis : {&Point::x, &Point::y}) {
        const double slope =
            exaggeration * forces[row].attraction.*axis - forces[row].repulsion.*axis / total;
        velocities[row].*axis = momentum * velocities[row].*axis - rate * slope;
        points[row].*axis += velocities[row].*axis;
      }
    }
    if (progress) progress({"t-SNE", iteration + 1, iterations, ""});
  }
  return points;
}

}  // namespace polyad
