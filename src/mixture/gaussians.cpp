#include "mixture/gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/linalg.hpp"
#include "core/threads/parallel.hpp"
#include "polyad/require.hpp"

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
  const double variance = std::max(dot(component.covariance.values(), limits.relative_variances),
                                   dot(limits.floors_for(component, Covariance::spherical),
                                       limits.relative_variances)) /
                          static_cast<double>(size);
  for (Index c = 0; c < size; ++c) component.variance(c) = variance / limits.relative_variances[c];
}

// Gives all components the weighted mean of their covariances.
void tie(Gaussians& model, const Limits& limits) {
  Component& first = model.components.front();
  Matrix pooled(first.covariance.rows(), first.covariance.columns());
  for (const Component& component : model.components) {
    add_scaled(pooled.values(), component.weight, component.covariance.values());
  }
  first.covariance = std::move(pooled);
  raise_to_floors(first, limits.floors);
  for (Index j = 1; j < model.count(); ++j) model.components[j].covariance = first.covariance;
}

// The factor that takes entry (i, c) of a component's covariance to the data's own units.
double unit_of(const Component& component, const Scaling& scaling, Index i, Index c) {
  return scaling.scale[component.dense() ? i : c] * scaling.scale[c];
}

// Where that entry of component j lies among covariances of scikit-learn's shape.
Index position_of(Covariance type, Index size, Index j, Index i, Index c) {
  switch (type) {
    case Covariance::full: return (j * size + i) * size + c;
    case Covariance::tied: return i * size + c;
    case Covariance::diagonal: return j * size + c;
    default: return j;
  }
}

}  // namespace

Values Limits::floors_for(const Component& component, Covariance type) const {
  Values result = floors;
  for (std::size_t c = 0; c < repeated_values.size() && type != Covariance::tied; ++c) {
    const double offset = component.mean[c] - repeated_values[c].value;
    result[c] = std::max(result[c], repeated_values[c].floor - offset * offset);
  }
  return result;
}

double Component::log_determinant() const {
  const Index size = std::ssize(mean);
  double total = 0;
  if (!dense()) {
    for (const double value : covariance.values()) total += std::log(std::max(value, 0.0));
    return total;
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
    raise_to_floors(model.components[j], limits.floors_for(model.components[j], model.type));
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
  } else {
    for (Index c = 0; c < std::ssize(offset); ++c) {
      result.variance(c) += fraction * (1 - fraction) * offset[c] * offset[c];
    }
  }
  return result;
}

Index free_parameters(Covariance type, Index components, Index dimensions) {
  const Index triangle = dimensions * (dimensions + 1) / 2;
  const Index rest = components * dimensions + components - 1;
  switch (type) {
    case Covariance::full: return rest + components * triangle;
    case Covariance::tied: return rest + triangle;
    case Covariance::diagonal: return rest + components * dimensions;
    default: return rest + components;
  }
}

double rows_needed(const Gaussians& model) {
  constexpr double spare_rows = 4.5;
  return spare_rows + (is_dense(model.type) ? static_cast<double>(model.dimensions()) : 0);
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

void for_each_component(const Gaussians& model, const std::function<void(Index)>& body) {
  constexpr Index large = 400;
  if (model.components.front().covariance.size() < large) {
    for (Index j = 0; j < model.count(); ++j) body(j);
  } else {
    parallel_for(model.count(), [&](Index j, int /*worker*/) { body(j); });
  }
}

Shape covariance_shape(Covariance type, Index components, Index dimensions) {
  switch (type) {
    case Covariance::full: return {components, dimensions, dimensions};
    case Covariance::tied: return {dimensions, dimensions};
    case Covariance::diagonal: return {components, dimensions};
    default: return {components};
  }
}

Scaling scaling_of(const Gaussians& model) {
  Scaling scaling{Values(model.dimensions()), Values(model.dimensions())};
  for (const Component& each : model.components) add_scaled(scaling.center, each.weight, each.mean);
  for (Index c = 0; c < model.dimensions(); ++c) {
    double variance = 0;
    for (const Component& each : model.components) {
      require(each.variance(c) > 0, "mixture: the variances must be positive");
      variance += each.weight * (each.variance(c) + std::pow(each.mean[c] - scaling.center[c], 2));
    }
    require(std::isnormal(variance), "mixture: the spread of column ", c + 1, " is out of range");
    scaling.scale[c] = std::sqrt(variance);
  }
  return scaling;
}

Mixture to_mixture(const Gaussians& model, const Scaling& scaling) {
  const Index size = model.dimensions();
  const Shape shape = covariance_shape(model.type, model.count(), size);
  Values weights;
  Values means;
  Values covariances(shape.size());
  for (Index j = 0; j < model.count(); ++j) {
    const Component& component = model.components[j];
    weights.push_back(component.weight);
    for (Index c = 0; c < size; ++c) {
      means.push_back(scaling.center[c] + scaling.scale[c] * component.mean[c]);
      for (Index i = 0; i < component.covariance.rows(); ++i) {
        covariances[position_of(model.type, size, j, i, c)] =
            component.covariance(i, c) * unit_of(component, scaling, i, c);
      }
    }
  }
  return {to_tensor(weights, {model.count()}), to_tensor(means, {model.count(), size}),
          to_tensor(covariances, shape), model.type};
}

Gaussians to_gaussians(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                       Covariance type, const Scaling& scaling) {
  const Index size = means.shape()[1];
  Gaussians model = standard_normals(type, weights.size(), size);
  const auto entries = covariances.values<double>();
  for (Index j = 0; j < model.count(); ++j) {
    Component& component = model.components[j];
    component.weight = weights.values<double>()[j];
    for (Index c = 0; c < size; ++c) {
      component.mean[c] =
          (means.values<double>()[j * size + c] - scaling.center[c]) / scaling.scale[c];
      for (Index i = 0; i < component.covariance.rows(); ++i) {
        component.covariance(i, c) =
            entries[position_of(type, size, j, i, c)] / unit_of(component, scaling, i, c);
      }
    }
  }
  return model;
}

}  // namespace polyad::mixture
