// A mixture's parameters, read in the same way whatever the type of its covariances.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// j is a component and c a column. Diagonal covariances are never expanded into matrices, so this
/// takes no more memory than the model.
class MixtureComponents {
 public:
  explicit MixtureComponents(const Mixture& mixture);

  std::int64_t count() const { return std::ssize(weights_); }
  std::int64_t columns() const { return columns_; }
  /// Whether the covariances have entries off the diagonal.
  bool is_dense() const { return type_ == Covariance::full || type_ == Covariance::tied; }

  double weight(std::int64_t j) const { return weights_[j]; }
  std::span<const double> mean(std::int64_t j) const {
    return std::span(means_).subspan(j * columns_, columns_);
  }
  double variance(std::int64_t j, std::int64_t c) const;
  /// Row c of a dense covariance matrix.
  std::span<const double> covariance_row(std::int64_t j, std::int64_t c) const;

  /// The mean and the standard deviation of the whole mixture.
  double overall_mean(std::int64_t c) const;
  double overall_deviation(std::int64_t c) const;

 private:
  Covariance type_;
  std::int64_t columns_;
  std::vector<double> weights_, means_, covariances_;
};

}  // namespace polyad::mixture
