#include "plot/mixture/components.hpp"

#include <cmath>

namespace polyad::mixture {

MixtureComponents::MixtureComponents(const Mixture& mixture)
    : type_(mixture.covariance_type()),
      columns_(mixture.dimensions()),
      weights_(mixture.weights().to_vector()),
      means_(mixture.means().to_vector()),
      covariances_(mixture.covariances().to_vector()) {}

double MixtureComponents::variance(std::int64_t j, std::int64_t c) const {
  if (is_dense()) return covariance_row(j, c)[c];
  return covariances_[type_ == Covariance::diagonal ? j * columns_ + c : j];
}

std::span<const double> MixtureComponents::covariance_row(std::int64_t j, std::int64_t c) const {
  const std::int64_t matrix = type_ == Covariance::tied ? 0 : j;
  return std::span(covariances_).subspan((matrix * columns_ + c) * columns_, columns_);
}

double MixtureComponents::overall_mean(std::int64_t c) const {
  double total = 0;
  for (std::int64_t j = 0; j < count(); ++j) total += weight(j) * mean(j)[c];
  return total;
}

// The law of total variance: the spread within the components, plus that between their means.
double MixtureComponents::overall_deviation(std::int64_t c) const {
  const double center = overall_mean(c);
  double total = 0;
  for (std::int64_t j = 0; j < count(); ++j)
    total += weight(j) * (variance(j, c) + std::pow(mean(j)[c] - center, 2));
  return std::sqrt(total);
}

}  // namespace polyad::mixture
