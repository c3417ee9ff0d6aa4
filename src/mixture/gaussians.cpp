#include "mixture/gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/linalg.hpp"
#include "core/threads/parallel.hpp"
#include "mixture/family/factors.hpp"

namespace polyad::mixture {
namespace {

// Finds the likeliest covariance that obeys the floors. In units in which every floor is 1, that is
// the covariance with its eigenvalues below 1 raised to 1.
void raise_to_floors(Component& component, const Values& floors) {
  const Index size = std::ssize(floors);
  if (!component.dense()) {
    for (Index c = 0; c < size; ++c) {
      component.variance(c) = std::max(component.variance(c), floors[c]);
    }
    return;
  }
  Matrix scratch = component.covariance;
  for (Index c = 0; c < size; ++c) scratch(c, c) -= floors[c];
  if (cholesky(scratch.values(), size)) return;  // It already obeys them.
  Values units(size);
  std::ranges::transform(floors, units.begin(), [](double floor) { return std::sqrt(floor); });
  for (Index i = 0; i < size; ++i) {
    for (Index c = 0; c < size; ++c) {
      scratch(i, c) = component.covariance(i, c) / (units[i] * units[c]);
    }
  }
  const Eigensystem eigen = symmetric_eigen(scratch.values(), size);
  const Index first = std::ranges::count_if(eigen.values, [](double value) { return value >= 1; });
  if (first == size) return;
  // Each row is an eigenvector, scaled so that its outer product makes up what is lacking.
  Matrix raises(size - first, size, std::span(eigen.vectors).subspan(first * size));
  for (Index i = 0; i < raises.rows(); ++i) {
    const double length = std::sqrt(1 - eigen.values[first + i]);
    for (Index c = 0; c < size; ++c) raises(i, c) *= length * units[c];
  }
  add_scaled(component.covariance.values(), 1, product(transposed(raises), raises).values());
  make_symmetric(component.covariance.values(), size);
}

// Gives all columns their mean variance, as measured in the data's own units.
void make_spherical(Component& component, const Limits& limits) {
  const Index size = std::ssize(limits.relative_variances);
  const Values floors = limits.floors_for(component);
  double variance = std::max(dot(component.covariance.values(), limits.relative_variances),
                             dot(floors, limits.relative_variances)) /
                    static_cast<double>(size);
  for (Index c = 0; c < size && limits.shrinks; ++c) {
    variance = std::max(variance, floors[c] * limits.relative_variances[c]);
  }
  for (Index c = 0; c < size; ++c) component.variance(c) = variance / limits.relative_variances[c];
}

// Gives all components the weighted mean of their covariances, and of their floors.
void tie(Gaussians& model, const Limits& limits) {
  Component& first = model.components.front();
  Matrix pooled(first.covariance.rows(), first.covariance.columns());
  Values floors = limits.floors;
  for (const Component& component : model.components) {
    add_scaled(pooled.values(), component.weight, component.covariance.values());
    if (limits.repeated_values.empty()) continue;
    const Values own = limits.floors_for(component);
    for (std::size_t c = 0; c < floors.size(); ++c) {
      floors[c] = limits.shrinks ? std::max(floors[c], own[c])
                                 : floors[c] + component.weight * (own[c] - limits.floors[c]);
    }
  }
  first.covariance = std::move(pooled);
  raise_to_floors(first, floors);
  for (Index j = 1; j < model.count(); ++j) model.components[j].covariance = first.covariance;
}

}  // namespace

Values Limits::floors_for(const Component& component) const {
  Values result = floors;
  // A floor holds over its value's interval, which is a few of its deviations long, and then fades.
  constexpr double reach = 5;
  for (const auto& [c, value, floor] : repeated_values) {
    const double distance = std::pow(component.mean[c] - value, 2) / (reach * reach * floor);
    result[c] = std::max(result[c], floor / std::max(distance * distance, 1.0));
  }
  return result;
}

double Component::total_variance(Index c) const {
  double total = variance(c);
  for (Index i = 0; i < loadings.rows(); ++i) total += loadings(i, c) * loadings(i, c);
  return total;
}

double Component::log_determinant() const {
  const Index size = std::ssize(mean);
  double total = 0;
  if (!dense()) {
    for (const double value : covariance.values()) total += std::log(std::max(value, 0.0));
    return loadings.rows() > 0 ? total + Woodbury(*this).log_determinant : total;
  }
  Matrix factor = covariance;
  if (!cholesky(factor.values(), size)) return -std::numeric_limits<double>::infinity();
  for (Index c = 0; c < size; ++c) total += 2 * std::log(factor(c, c));
  return total;
}

Gaussians standard_normals(Covariance type, Index count, Index dimensions) {
  const Component normal{1 / static_cast<double>(count), Values(dimensions),
                         Matrix(1, dimensions, 1.0)};
  return with_type({Covariance::diagonal, std::vector(count, normal)}, type);
}

Gaussians with_type(Gaussians model, Covariance type) {
  const Index size = model.dimensions();
  for (Component& component : model.components) {
    if (type != Covariance::factor && component.loadings.rows() > 0) {
      if (is_dense(type)) {
        component.covariance = whole_covariance(component);
        component.loadings = {};
      } else {
        keep_factors(component, 0);
      }
      continue;
    }
    if (is_dense(type) == is_dense(model.type)) continue;
    Values variances(size);
    for (Index c = 0; c < size; ++c) variances[c] = component.variance(c);
    component.covariance = is_dense(type) ? diagonal_matrix(variances) : Matrix(1, size, variances);
  }
  model.type = type;
  return model;
}

void constrain(Gaussians& model, const Limits& limits) {
  double total = 0;
  for (const Component& component : model.components) total += component.weight;
  for (Component& component : model.components) component.weight /= total;
  if (model.type == Covariance::tied) return tie(model, limits);
  for_each_component(model, [&](Index j) {
    if (model.type == Covariance::spherical) return make_spherical(model.components[j], limits);
    raise_to_floors(model.components[j], limits.floors_for(model.components[j]));
  });
}

Component merged(const Component& first, const Component& second) {
  const double weight = first.weight + second.weight;
  const double fraction = second.weight / weight;
  Component result{weight, first.mean, first.covariance};
  Values offset = second.mean;
  add_scaled(offset, -1, first.mean);
  add_scaled(result.mean, fraction, offset);
  add_scaled(result.covariance.values(), -fraction, first.covariance.values());
  add_scaled(result.covariance.values(), fraction, second.covariance.values());
  if (result.dense()) {
    add_outer(result.covariance, fraction * (1 - fraction), offset, offset);
  } else if (const Index rank = first.loadings.rows(); rank > 0) {
    result.loadings = Matrix(2 * rank + 1, std::ssize(offset));
    for (Index i = 0; i < rank; ++i) {
      add_scaled(result.loadings.row(i), std::sqrt(1 - fraction), first.loadings.row(i));
      add_scaled(result.loadings.row(rank + i), std::sqrt(fraction), second.loadings.row(i));
    }
    add_scaled(result.loadings.row(2 * rank), std::sqrt(fraction * (1 - fraction)), offset);
    keep_factors(result, rank);
  } else {
    for (Index c = 0; c < std::ssize(offset); ++c) {
      result.variance(c) += fraction * (1 - fraction) * offset[c] * offset[c];
    }
  }
  return result;
}

Index free_parameters(Covariance type, Index components, Index dimensions, Index rank) {
  const Index triangle = dimensions * (dimensions + 1) / 2;
  const Index rest = components * dimensions + components - 1;
  switch (type) {
    case Covariance::full: return rest + components * triangle;
    case Covariance::tied: return rest + triangle;
    case Covariance::spherical: return rest + components;
    // Turning the loadings changes nothing, so those angles do not count.
    default: return rest + components * (dimensions * (1 + rank) - rank * (rank - 1) / 2);
  }
}

Index free_parameters(const Gaussians& model) {
  return free_parameters(model.type, model.count(), model.dimensions(), model.rank()) +
         (model.has_heavy_tails() ? 1 : 0);
}

double rows_needed(const Gaussians& model) {
  return most_outlier_rows +
         static_cast<double>(is_dense(model.type) ? model.dimensions() : model.rank());
}

double spike_penalty(const Gaussians& model, double rows) {
  const double needed = rows_needed(model);
  const auto is_spike = [&](const Component& component) {
    return (model.type == Covariance::tied ? rows - double(model.count() - 1)
                                           : rows * component.weight) < needed;
  };
  if (std::ranges::none_of(model.components, is_spike)) return 0;
  // Spikes are measured against the other components, or else against the columns' own variances.
  double other_weight = 0;
  double usual_log_determinant = 0;
  for (const Component& component : model.components) {
    if (is_spike(component)) continue;
    other_weight += component.weight;
    usual_log_determinant += component.weight * component.log_determinant();
  }
  if (other_weight > 0) usual_log_determinant /= other_weight;
  double penalty = 0;
  for (const Component& component : model.components) {
    if (!is_spike(component)) continue;
    penalty +=
        component.weight * std::max(0.0, usual_log_determinant - component.log_determinant()) / 2;
  }
  return penalty;
}

double small_sample_penalty(const Gaussians& model, double rows) {
  const auto parameters = static_cast<double>(free_parameters(model));
  const double spare = std::max(rows - parameters / static_cast<double>(model.dimensions()), 0.1);
  return std::max(rows / spare - 1.25, 0.0) * parameters * std::log(std::max(rows, 2.0)) / rows / 2;
}

void for_each_component(const Gaussians& model, const std::function<void(Index)>& body) {
  constexpr Index large = 400;
  const Component& first = model.components.front();
  if (first.covariance.size() + first.loadings.size() < large) {
    for (Index j = 0; j < model.count(); ++j) body(j);
  } else {
    parallel_for(model.count(), [&](Index j, int /*worker*/) { body(j); });
  }
}

}  // namespace polyad::mixture
