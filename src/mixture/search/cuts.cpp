#include "mixture/search/cuts.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"

namespace polyad::mixture {
namespace {

constexpr int direction_steps = 8;

// Standardises the rows as z = transform (x - mean), and projects them onto a unit direction:
// y = direction' z.
class Projector {
 public:
  // With `whiten`, the transform removes the correlations. Otherwise it only scales the columns.
  Projector(const Rows& rows, const Component& whole, bool whiten)
      : rows_(rows), mean_(whole.mean), projections_(rows.count()) {
    const Index size = rows.columns();
    if (whiten && whole.dense()) {
      whitening_ = whole.covariance;
      if (cholesky(whitening_.values(), size)) {
        invert_lower(whitening_.values(), size);
        return;
      }
    }
    for (Index c = 0; c < size; ++c) scales_.push_back(1 / std::sqrt(whole.total_variance(c)));
  }

  // direction [columns] -> [columns]: the mean of z y^power
  Values moment(const Values& direction, int power) {
    const Index size = rows_.columns();
    const Values factors = apply(direction, true);
    const double offset = dot(factors, mean_);
    // The sums are of x y^power [columns], and then of y^power, y^2 and y^3.
    const Values sums = rows_.sum_locally(size + 3, [&](const Visit& visit) {
      const Lines<const double> x = visit.block.lines<double>();
      const Lines<double> y = visit.workspace.take_lines<double>(1, x.width);
      product_kernels<double>().combine(factors.data(), x, y);
      for (Index row = 0; row < x.width; ++row) {
        const double value = y.data[row] - offset;
        if (row < visit.block.rows()) projections_[visit.first_row + row] = value;
        double term = visit.block.weights<double>()[row];
        visit.sums[size + 1] += term * value * value;
        visit.sums[size + 2] += term * value * value * value;
        for (int i = 0; i < power; ++i) term *= value;
        visit.sums[size] += y.data[row] = term;
      }
      product_kernels<double>().correlate(readable(y), x, visit.sums.data());
    });
    // With y the distance along the axis, cut at E[y^3] / (2 E[y^2]). If the rows lay at just two
    // points, that would be halfway between them.
    threshold_ = sums[size + 1] > 0 ? sums[size + 2] / sums[size + 1] / 2 : 0;
    Values result(size);
    for (Index c = 0; c < size; ++c) result[c] = (sums[c] - sums[size] * mean_[c]) / rows_.weight();
    return apply(result, false);
  }

  // Cuts the rows across the direction that moment() was last given.
  RowLabels cut() const {
    RowLabels labels(projections_.size());
    std::ranges::transform(projections_, labels.begin(),
                           [&](double y) { return y > threshold_ ? 1 : 0; });
    return labels;
  }

 private:
  Values apply(Values vector, bool transpose) const {
    if (scales_.empty()) return times_vector({whitening_, transpose}, vector);
    for (std::size_t c = 0; c < vector.size(); ++c) vector[c] *= scales_[c];
    return vector;
  }

  const Rows& rows_;
  const Values& mean_;
  Matrix whitening_;
  Values scales_;
  Values projections_;
  double threshold_ = 0;
};

// Improves a random direction by iteration, and cuts across it. Power 1 is the power method, which
// finds the direction of the largest variance. Powers 2 and 3 are FastICA's steps towards an
// extreme of the skewness or of the kurtosis. Those separate long clusters that lie side by side.
RowLabels cut_across(const Rows& rows, const Component& whole, int power, Rng& rng) {
  Projector projector(rows, whole, power > 1);
  Values direction(rows.columns());
  for (double& entry : direction) entry = rng.normal();
  for (int step = 0; step < direction_steps; ++step) {
    const double length = std::sqrt(dot(direction, direction));
    if (!(length > 0 && std::isfinite(length))) break;
    for (double& entry : direction) entry /= length;
    Values next = projector.moment(direction, power);
    if (power == 3) add_scaled(next, -3, direction);
    direction = std::move(next);
  }
  return projector.cut();
}

// Separates the rows whose log density is below the mean, for a narrow cluster within a wide one.
RowLabels cut_off_tail(const Rows& rows, const Gaussians& single) {
  const Density density(single, rows.has_gaps());
  Values log_densities(rows.count());
  const Values total = rows.sum_locally(1, [&](const Visit& visit) {
    const Posterior<double> posterior = density.posterior<double>(visit.block, visit.workspace);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      log_densities[visit.first_row + row] = posterior.log_densities[row];
      visit.sums[0] += visit.block.weights<double>()[row] * posterior.log_densities[row];
    }
  });
  RowLabels labels(rows.count());
  std::ranges::transform(log_densities, labels.begin(), [&](double log_density) {
    return log_density < total[0] / rows.weight() ? 1 : 0;
  });
  return labels;
}

}  // namespace

std::vector<RowLabels> cuts(const Rows& rows, const Gaussians& single, Rng& rng) {
  const Component& whole = single.components.front();
  std::vector<RowLabels> result{cut_across(rows, whole, 1, rng)};
  if (rows.columns() > 1) result.push_back(cut_across(rows, whole, rng.below(2) == 0 ? 2 : 3, rng));
  if (single.type != Covariance::tied) result.push_back(cut_off_tail(rows, single));
  return result;
}

}  // namespace polyad::mixture
