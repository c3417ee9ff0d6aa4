#include "plot/mixture/components.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/scoring/imputation.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {

MixtureComponents::MixtureComponents(const Mixture& mixture)
    : type_(mixture.covariance_type()),
      family_(mixture.family()),
      columns_(mixture.dimensions()),
      rank_(family_.loadings.defined() ? family_.loadings.shape()[1] : 0),
      weights_(mixture.weights().to_vector()),
      means_(mixture.means().to_vector()),
      covariances_(mixture.covariances().to_vector()),
      shown_weights_(weights_) {
  const double heaviest = std::ranges::max(weights_);
  double total = 0;
  for (std::int64_t j = 0; j < count(); ++j) {
    const bool is_tiny = weights_[j] < std::min(mixture.anomaly_weight(), heaviest);
    if (j > 0 && (is_tiny || cluster(j) == MixtureFamily::background)) shown_weights_[j] = 0;
    total += shown_weights_[j];
  }
  for (double& weight : shown_weights_) weight /= total;
}

double MixtureComponents::diagonal(std::int64_t j, std::int64_t c) const {
  if (is_dense()) return covariance_row(j, c)[c];
  return covariances_[type_ == Covariance::spherical ? j : j * columns_ + c];
}

std::span<const double> MixtureComponents::loadings(std::int64_t j, std::int64_t i) const {
  return family_.loadings.values<double>().subspan((j * rank_ + i) * columns_, columns_);
}

double MixtureComponents::variance(std::int64_t j, std::int64_t c) const {
  double total = diagonal(j, c);
  for (std::int64_t i = 0; i < rank_; ++i) total += std::pow(loadings(j, i)[c], 2);
  return total;
}

Values MixtureComponents::covariance_times(std::int64_t j, std::span<const double> vector) const {
  Values result(columns_);
  for (std::int64_t c = 0; c < columns_; ++c) {
    result[c] = is_dense() ? dot(covariance_row(j, c), vector) : diagonal(j, c) * vector[c];
  }
  for (std::int64_t i = 0; i < rank_; ++i)
    add_scaled(result, dot(loadings(j, i), vector), loadings(j, i));
  return result;
}

std::pair<double, double> MixtureComponents::own_moments(std::span<const std::int64_t> members,
                                                         std::int64_t c) const {
  Moments mixed;
  double total = 0;
  for (const std::int64_t j : members) {
    total += weight(j);
    mixed.mix(
        untransformed(transform(c), {mean(j)[c], variance(j, c) / (1 - 2 / degrees_of_freedom())}),
        weight(j) / total);
  }
  return {mixed.mean, mixed.variance};
}

std::span<const double> MixtureComponents::covariance_row(std::int64_t j, std::int64_t c) const {
  const std::int64_t matrix = type_ == Covariance::tied ? 0 : j;
  return std::span(covariances_).subspan((matrix * columns_ + c) * columns_, columns_);
}

double MixtureComponents::overall_mean(std::int64_t c) const {
  double total = 0;
  for (std::int64_t j = 0; j < count(); ++j) total += shown_weight(j) * mean(j)[c];
  return total;
}

// The law of total variance: the spread within the components, plus that between their means.
double MixtureComponents::overall_deviation(std::int64_t c) const {
  const double center = overall_mean(c);
  double total = 0;
  for (std::int64_t j = 0; j < count(); ++j)
    total += shown_weight(j) * (variance(j, c) + std::pow(mean(j)[c] - center, 2));
  return std::sqrt(total);
}

std::string describe_size(const Mixture& mixture) {
  const std::string components =
      join_text(mixture.components(), ' ', mixture.covariance_type(),
                mixture.components() == 1 ? " component" : " components");
  if (mixture.clusters() == mixture.components()) return components;
  return join_text(mixture.clusters(), mixture.clusters() == 1 ? " cluster of " : " clusters of ",
                   components);
}

}  // namespace polyad::mixture
