// A mixture's parameters, read in the same way whatever the type of its covariances.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// j is a component and c a column. Diagonal and factor covariances are never expanded into
/// matrices, so this takes no more memory than the model. Values are those of the transformed
/// columns, unless they are called own. The covariances of Student's t are its scale matrices.
class MixtureComponents {
 public:
  explicit MixtureComponents(const Mixture& mixture);

  std::int64_t count() const { return std::ssize(weights_); }
  std::int64_t columns() const { return columns_; }
  std::int64_t rank() const { return rank_; }
  double degrees_of_freedom() const { return family_.degrees_of_freedom; }
  std::int32_t cluster(std::int64_t j) const { return family_.clusters[j]; }
  ColumnTransform transform(std::int64_t c) const {
    return family_.transforms.empty() ? ColumnTransform() : family_.transforms[c];
  }
  /// Whether the component holds noise or a few outliers, and so should not decide what is shown.
  bool is_stray(std::int64_t j) const { return shown_weights_[j] == 0; }
  /// The weights again, but with the strays left out.
  double shown_weight(std::int64_t j) const { return shown_weights_[j]; }

  double weight(std::int64_t j) const { return weights_[j]; }
  std::span<const double> mean(std::int64_t j) const {
    return std::span(means_).subspan(j * columns_, columns_);
  }
  double variance(std::int64_t j, std::int64_t c) const;
  /// Multiplies the covariance with a vector [columns].
  std::vector<double> covariance_times(std::int64_t j, std::span<const double> vector) const;
  /// The mean and the variance of some components together, in the data's own units.
  std::pair<double, double> own_moments(std::span<const std::int64_t> members,
                                        std::int64_t c) const;

  /// The mean and the standard deviation of the mixture without its strays.
  double overall_mean(std::int64_t c) const;
  double overall_deviation(std::int64_t c) const;

 private:
  bool is_dense() const { return type_ == Covariance::full || type_ == Covariance::tied; }
  /// The entry of the diagonal, without what factors add.
  double diagonal(std::int64_t j, std::int64_t c) const;
  std::span<const double> covariance_row(std::int64_t j, std::int64_t c) const;
  std::span<const double> loadings(std::int64_t j, std::int64_t i) const;

  Covariance type_;
  MixtureFamily family_;
  std::int64_t columns_, rank_;
  std::vector<double> weights_, means_, covariances_, shown_weights_;
};

/// Such as "3 clusters of 5 full components".
std::string describe_size(const Mixture& mixture);

}  // namespace polyad::mixture
