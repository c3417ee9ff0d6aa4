#include "mixture/search/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/watch.hpp"

namespace polyad::mixture {

Spectrum::Spectrum(const Problem& problem) {
  const Stage stage("principal axes");
  constexpr Index most_columns = 500;
  const Index size = problem.rows.columns();
  if (size < 2 || size > most_columns) return;
  const Limits slight{Values(size, 1e-9), problem.limits.relative_variances};
  const Gaussians whole =
      em_step({problem.rows, slight}, standard_normals(Covariance::full, 1, size), Accuracy::rough)
          .next;
  eigen_ = symmetric_eigen(whole.components.front().covariance.values(), size);
}

Matrix Spectrum::metric(const Values& weights) const {
  Matrix axes(std::ssize(weights), std::ssize(eigen_.values), eigen_.vectors);
  for (Index i = 0; i < axes.rows(); ++i) {
    for (double& entry : axes.row(i)) entry *= std::sqrt(weights[i]);
  }
  return product(transposed(axes), axes);
}

Matrix Spectrum::whitening_metric() const {
  constexpr double ridge = 1e-4;  // A direction without any spread must not be blown up.
  Values weights;
  for (const double value : eigen_.values) weights.push_back(1 / (std::max(value, 0.0) + ridge));
  return metric(weights);
}

Matrix Spectrum::principal_metric(Index count) const { return metric(Values(count - 1, 1.0)); }

// The means span count - 1 directions. The variance that the leading directions have beyond the
// average of the others is taken to come from the means.
double Spectrum::mean_length(Index count) const {
  const Values& values = eigen_.values;
  if (!known()) return 0.5;
  if (count > std::ssize(values)) return 1;
  const auto signal = static_cast<double>(count - 1);
  const auto size = static_cast<double>(values.size());
  const double leading = std::accumulate(values.begin(), values.begin() + count - 1, 0.0);
  const double noise = std::accumulate(values.begin() + count - 1, values.end(), 0.0);
  return std::sqrt(std::max((leading - signal * noise / (size - signal)) / size, 1e-3));
}

}  // namespace polyad::mixture
