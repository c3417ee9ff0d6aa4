#include "export/scoring_tables.hpp"

#include <algorithm>
#include <cmath>

#include "decompose/matrix.hpp"
#include "mixture/family/factors.hpp"
#include "mixture/family/tails.hpp"
#include "polyad/ops.hpp"

namespace polyad {
namespace {

void add_dense_shape(const mixture::Component& component, ScoringTables::Row& shapes) {
  const Matrix whitening = inverse_root(component.covariance);
  for (Index i = 0; i < whitening.rows(); ++i) {
    for (Index c = 0; c <= i; ++c) shapes.push_back(whitening(i, c));
  }
}

void add_diagonal_shape(mixture::Component component, ScoringTables::Row& shapes) {
  const Index rank = component.loadings.rows();
  // Keeping all the factors only turns them to their principal axes.
  if (rank > 0) mixture::keep_factors(component, rank);
  for (Index c = 0; c < std::ssize(component.mean); ++c) {
    const double scale = 1 / std::sqrt(component.variance(c));
    shapes.push_back(scale);
    for (Index i = 0; i < rank; ++i) shapes.push_back(scale * component.loadings(i, c));
  }
}

mixture::Gaussians in_own_units(const Mixture& mixture) {
  return mixture::to_gaussians(mixture, mixture::Scaling::identity(mixture.dimensions()));
}

// The margin leaves room for the products of these numbers with a row's.
bool fits_float(const Mixture& mixture) {
  constexpr double largest = 1e20;
  const auto is_usual = [](double size) { return size > 1 / largest && size < largest; };
  for (const mixture::Component& each : in_own_units(mixture).components) {
    for (Index c = 0; c < mixture.dimensions(); ++c) {
      if (!is_usual(std::sqrt(each.variance(c))) || std::abs(each.mean[c]) > largest) return false;
    }
  }
  return std::ranges::all_of(mixture.family().transforms, [&](const ColumnTransform& each) {
    return !each.is_active() ||
           (is_usual(std::abs(each.width)) &&
            std::abs(each.origin) + std::abs(each.width) * each.reach < largest);
  });
}

}  // namespace

ScoringTables::ScoringTables(const Mixture& mixture) {
  const AnomalyCalibration* const calibration = mixture.calibration();
  if (calibration == nullptr) {
    add(mixture);
    return;
  }
  for (std::size_t i = 0; i < calibration->centers.size(); ++i) {
    add(i < calibration->coarse.size() ? calibration->coarse[i] : mixture);
    mixtures.back().center = calibration->centers[i];
    mixtures.back().spread = calibration->spreads[i];
  }
  for (std::size_t i = 0; i < calibration->scores.size(); ++i)
    knots.push_back({calibration->scores[i], std::log(calibration->tail_probabilities[i])});
}

void ScoringTables::add(const Mixture& mixture) {
  const mixture::Gaussians model = in_own_units(mixture);
  const MixtureFamily family = mixture.family();
  const Index columns = model.dimensions();
  const bool is_dense = model.components.front().dense();
  Gaussians& entry = mixtures.emplace_back(Gaussians{.first = std::ssize(components),
                                                     .end = std::ssize(components) + model.count(),
                                                     .rank = is_dense ? none : model.rank()});
  if (model.has_heavy_tails()) {
    entry.tails = std::ssize(student_constants);
    entry.degrees = model.degrees;
    Row& constants = student_constants.emplace_back();
    for (Index gaps = 0; gaps <= columns; ++gaps)
      constants.push_back(mixture::student_constant(model.degrees, columns - gaps));
  }
  if (!family.transforms.empty()) {
    entry.transforms = std::ssize(transforms);
    Row& numbers = transforms.emplace_back();
    for (const auto& [origin, width, reach] : family.transforms)
      numbers.insert(numbers.end(), {origin, width, reach});
  }

  std::int64_t shape = 0;
  for (Index j = 0; j < model.count(); ++j) {
    const mixture::Component& component = model.components[j];
    if (j == 0 || model.type != Covariance::tied) {
      shape = std::ssize(shapes);
      is_dense ? add_dense_shape(component, shapes) : add_diagonal_shape(component, shapes);
    }
    const double volume =
        component.log_determinant() + static_cast<double>(columns) * mixture::log_two_pi;
    components.push_back({std::log(component.weight) - volume / 2, shape, family.clusters[j],
                          component.weight < mixture.anomaly_weight()});
    // The exported transform does not add its origin back, which would only cost digits.
    Row& mean = means.emplace_back(component.mean.begin(), component.mean.end());
    for (std::size_t c = 0; c < family.transforms.size(); ++c)
      mean[c] -= family.transforms[c].is_active() ? family.transforms[c].origin : 0;
  }
}

double float_rounding_error(const Mixture& mixture) {
  const AnomalyCalibration* const calibration = mixture.calibration();
  if (!fits_float(mixture) ||
      (calibration && !std::ranges::all_of(calibration->coarse, fits_float)))
    return HUGE_VAL;
  // A rare component counts as much as a common one.
  const Mixture even(ones({mixture.components()}), mixture.means(), mixture.covariances(),
                     mixture.covariance_type(), mixture.family());
  Rng rng;
  const Tensor rows = even.sample(1000, rng).rows;
  return mean(abs(mixture.log_density(cast(rows, DType::f32)) - mixture.log_density(rows))).item();
}

}  // namespace polyad
