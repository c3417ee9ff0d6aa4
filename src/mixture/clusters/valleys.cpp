#include "mixture/clusters/valleys.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "mixture/family/factors.hpp"

namespace polyad::mixture {
namespace {

constexpr double least_overlap = 0.01;  // Of the smaller component's rows.
constexpr double clear_dip = 0.8;       // A shallower dip is no valley, however sure it is.
constexpr double bandwidth = 0.35;      // In deviations of the narrower component.
constexpr Index grid_points = 40;

double deviation_along(const Component& component, const Values& direction) {
  double variance = 0;
  if (component.dense())
    return std::sqrt(dot(direction, times_vector(component.covariance, direction)));
  for (Index c = 0; c < std::ssize(direction); ++c) {
    variance += component.variance(c) * direction[c] * direction[c];
  }
  for (Index i = 0; i < component.loadings.rows(); ++i) {
    variance += std::pow(dot(component.loadings.row(i), direction), 2);
  }
  return std::sqrt(variance);
}

// Fisher's discriminant: the offset between the means, times the inverse of their mean covariance.
Values discriminant(const Component& first, const Component& second, const Values& offset) {
  Component a = first, b = second;
  a.weight = b.weight = 1;
  b.mean = a.mean;
  return precision_times(merged(a, b), offset);
}

// The counts are of rows under a Gaussian kernel, and so have a variance of count / sqrt(2).
double significance(const std::array<double, grid_points>& counts) {
  double least_ratio = 1;
  double peak = std::ranges::max(counts);
  for (Index i = 0; i < grid_points; ++i) {
    const double lower = std::min(*std::max_element(counts.begin(), counts.begin() + i + 1),
                                  *std::max_element(counts.begin() + i, counts.end()));
    if (counts[i] < least_ratio * lower) {
      least_ratio = counts[i] / lower;
      peak = lower;
    }
  }
  return (clear_dip - least_ratio) *
         std::sqrt(peak * std::sqrt(2.0) / (clear_dip * clear_dip + least_ratio));
}

double valley_between(const Problem& problem, const Component& first, const Component& second,
                      std::array<const std::vector<WeightedRow>*, 2> members) {
  Values offset = second.mean;
  add_scaled(offset, -1, first.mean);
  const Values direction = discriminant(first, second, offset);
  const double length = dot(direction, offset);  // The squared Mahalanobis distance.
  if (length < 4) return -HUGE_VAL;              // Closer Gaussians have a single peak.
  const double deviations[] = {deviation_along(first, direction),
                               deviation_along(second, direction)};
  // The kernel is wide enough to smooth over rounding and repeated values.
  double variance = std::pow(bandwidth * std::min(deviations[0], deviations[1]), 2);
  const Values floors[] = {problem.limits.floors_for(first), problem.limits.floors_for(second)};
  for (Index c = 0; c < std::ssize(offset); ++c) {
    variance += direction[c] * direction[c] * std::max(floors[0][c], floors[1][c]);
  }
  const double start = dot(direction, first.mean) - deviations[0] / 2;
  const double step = (length + (deviations[0] + deviations[1]) / 2) / (grid_points - 1);
  std::array<double, grid_points> counts{};
  Values values(offset.size());
  for (const auto* rows : members) {
    for (const auto& [row, weight] : *rows) {
      problem.rows.copy_row(row, values);
      const double place = dot(direction, values) - start;
      for (Index i = 0; i < grid_points; ++i) {
        const double distance = std::pow(place - step * static_cast<double>(i), 2) / variance;
        if (distance < 16)
          counts[i] += weight / problem.limits.row_weight * std::exp(-distance / 2);
      }
    }
  }
  return significance(counts);
}

}  // namespace

Values precision_times(const Component& component, std::span<const double> vector) {
  if (component.dense()) {
    const Matrix whitening = inverse_root(component.covariance);
    return times_vector(transposed(whitening), times_vector(whitening, vector));
  }
  Values result(vector.size());
  for (Index c = 0; c < std::ssize(result); ++c) result[c] = vector[c] / component.variance(c);
  if (component.loadings.rows() == 0) return result;
  const Matrix projection = Woodbury(component).projection;
  add_scaled(result, -1, times_vector(transposed(projection), times_vector(projection, vector)));
  return result;
}

std::vector<Border> find_borders(const Problem& problem, const Gaussians& model,
                                 const std::vector<Membership>& memberships) {
  std::vector<std::vector<WeightedRow>> members(model.count());
  Matrix overlaps(model.count(), model.count());
  for_each_row_of<Membership>(memberships, [&](std::span<const Membership> row) {
    double total = 0;
    for (const Membership& one : row) total += one.weight;
    for (const Membership& one : row) {
      members[one.component].push_back({one.row, one.weight});
      for (const Membership& other : row) {
        overlaps(one.component, other.component) += one.weight * other.weight / total;
      }
    }
  });
  std::vector<Border> borders;
  for (Index j = 0; j < model.count(); ++j) {
    for (Index i = 0; i < j; ++i) {
      const double smaller = std::min(model.components[i].weight, model.components[j].weight);
      if (overlaps(i, j) > least_overlap * smaller * problem.rows.weight())
        borders.push_back({i, j});
    }
  }
  parallel_for(std::ssize(borders), [&](Index index, int /*worker*/) {
    auto& [i, j, valley] = borders[index];
    valley = valley_between(problem, model.components[i], model.components[j],
                            {&members[i], &members[j]});
  });
  return borders;
}

}  // namespace polyad::mixture
