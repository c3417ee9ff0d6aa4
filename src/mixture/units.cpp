// The part of gaussians.hpp that converts between standard units and the data's own.
#include <cmath>
#include <utility>

#include "mixture/gaussians.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// The factor that takes entry (i, c) of a component's covariance to the data's own units.
double unit_of(const Component& component, const Scaling& scaling, Index i, Index c) {
  return scaling.scale[component.dense() ? i : c] * scaling.scale[c];
}

// Where that entry of component j lies among covariances of scikit-learn's shape.
Index position_of(Covariance type, Index size, Index j, Index i, Index c) {
  switch (type) {
    case Covariance::full: return (j * size + i) * size + c;
    case Covariance::tied: return i * size + c;
    case Covariance::spherical: return j;
    default: return j * size + c;
  }
}

}  // namespace

Shape covariance_shape(Covariance type, Index components, Index dimensions) {
  switch (type) {
    case Covariance::full: return {components, dimensions, dimensions};
    case Covariance::tied: return {dimensions, dimensions};
    case Covariance::spherical: return {components};
    default: return {components, dimensions};
  }
}

Scaling scaling_of(const Gaussians& model) {
  Scaling scaling{Values(model.dimensions()), Values(model.dimensions())};
  for (const Component& each : model.components) add_scaled(scaling.center, each.weight, each.mean);
  for (Index c = 0; c < model.dimensions(); ++c) {
    double variance = 0;
    for (const Component& each : model.components) {
      require(each.variance(c) > 0, "mixture: the variances must be positive");
      variance +=
          each.weight * (each.total_variance(c) + std::pow(each.mean[c] - scaling.center[c], 2));
    }
    require(std::isnormal(variance), "mixture: the spread of column ", c + 1, " is out of range");
    scaling.scale[c] = std::sqrt(variance);
  }
  return scaling;
}

Mixture to_mixture(const Gaussians& model, const Scaling& scaling,
                   std::vector<std::int32_t> clusters) {
  const Index size = model.dimensions();
  const Shape shape = covariance_shape(model.type, model.count(), size);
  Values weights;
  Values means;
  Values covariances(shape.size());
  Values loadings;
  for (Index j = 0; j < model.count(); ++j) {
    const Component& component = model.components[j];
    weights.push_back(component.weight);
    for (Index i = 0; i < component.loadings.size(); ++i) {
      loadings.push_back(component.loadings.values()[i] * scaling.scale[i % size]);
    }
    for (Index c = 0; c < size; ++c) {
      means.push_back(scaling.center[c] + scaling.scale[c] * component.mean[c]);
      for (Index i = 0; i < component.covariance.rows(); ++i) {
        covariances[position_of(model.type, size, j, i, c)] =
            component.covariance(i, c) * unit_of(component, scaling, i, c);
      }
    }
  }
  MixtureFamily family{.degrees_of_freedom = model.degrees,
                       .transforms = scaling.transforms,
                       .clusters = std::move(clusters)};
  if (model.rank() > 0) family.loadings = to_tensor(loadings, {model.count(), model.rank(), size});
  return {to_tensor(weights, {model.count()}), to_tensor(means, {model.count(), size}),
          to_tensor(covariances, shape), model.type, std::move(family)};
}

Gaussians to_gaussians(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                       Covariance type, const Scaling& scaling, const MixtureFamily& family) {
  const Index size = means.shape()[1];
  Gaussians model = standard_normals(type, weights.size(), size);
  model.degrees = family.degrees_of_freedom;
  const auto entries = covariances.values<double>();
  for (Index j = 0; j < model.count(); ++j) {
    Component& component = model.components[j];
    component.weight = weights.values<double>()[j];
    if (family.loadings.defined()) {
      const Index rank = family.loadings.shape()[1];
      component.loadings = {rank, size, family.loadings.values<double>().subspan(j * rank * size)};
      for (Index i = 0; i < rank * size; ++i) {
        component.loadings.values()[i] /= scaling.scale[i % size];
      }
    }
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

Gaussians to_gaussians(const Mixture& mixture, const Scaling& scaling) {
  return to_gaussians(mixture.weights(), mixture.means(), mixture.covariances(),
                      mixture.covariance_type(), scaling, mixture.family());
}

}  // namespace polyad::mixture
