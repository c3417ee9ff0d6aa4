#include "mixture/family/shrinkage.hpp"

#include <algorithm>
#include <cmath>

namespace polyad::mixture {
namespace {

// [components]: the geometric mean of each one's variances, over that of all components.
Values relative_sizes(const Gaussians& model, const Limits& limits) {
  Values sizes(model.count());
  double total = 0, usual = 0;
  for (Index j = 0; j < model.count(); ++j) {
    const Component& component = model.components[j];
    for (Index c = 0; c < model.dimensions(); ++c) {
      sizes[j] += std::log(std::max(component.variance(c), limits.floors[c]));
    }
    sizes[j] /= static_cast<double>(model.dimensions());
    total += component.weight;
    usual += component.weight * sizes[j];
  }
  for (double& size : sizes) size = std::exp(size - usual / total);
  return sizes;
}

}  // namespace

void shrink_covariances(Gaussians& model, const Limits& limits) {
  if (model.type == Covariance::tied || model.count() == 1) return;
  const Component& first = model.components.front();
  const Values sizes =
      model.pools_sizes ? Values(model.count(), 1.0) : relative_sizes(model, limits);
  double total = 0;
  for (const Component& component : model.components) total += component.weight;
  Matrix shape(first.covariance.rows(), model.dimensions());
  for (Index j = 0; j < model.count(); ++j) {
    const Component& component = model.components[j];
    add_scaled(shape.values(), component.weight / total / sizes[j], component.covariance.values());
  }
  double prior_rows = 2 + static_cast<double>(first.covariance.rows());
  if (model.pools_sizes)
    prior_rows += 0.05 * total / limits.row_weight / static_cast<double>(model.count());
  for (Index j = 0; j < model.count(); ++j) {
    Component& component = model.components[j];
    const double rows = component.weight / limits.row_weight;
    // Each factor uses up a row, and a handful that are left cannot vouch for a small size.
    const double spare = std::max(rows - static_cast<double>(model.rank()), 0.0);
    const double size = std::max(sizes[j], 1 - spare / 8);
    for (double& entry : component.covariance.values()) entry *= rows / (prior_rows + spare);
    add_scaled(component.covariance.values(), prior_rows / (prior_rows + spare) * size,
               shape.values());
  }
}

}  // namespace polyad::mixture
