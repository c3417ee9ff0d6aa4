#include "mixture/search/cuts.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"

namespace polyad::mixture {
namespace {

constexpr int direction_steps = 8;

// Looks at the rows through z = transform (x - mean), along a unit direction: y = direction' z.
class View {
 public:
  // Whitening takes out the correlations. Otherwise only the columns' spreads are.
  View(const Rows& rows, const Component& whole, bool whiten)
      : rows_(rows), mean_(whole.mean), projections_(rows.count()) {
    const Index size = rows.columns();
    if (whiten && whole.dense()) {
      whitening_ = whole.covariance;
      if (cholesky(whitening_.values(), size)) {
        invert_lower(whitening_.values(), size);
        return;
      }
    }
    for (Index c = 0; c < size; ++c) scales_.push_back(1 / std::sqrt(whole.variance(c)));
  }

  // The mean of z y^power.
  Values pull(const Values& direction, int power) {
    const Index size = rows_.columns();
    const Values factors = apply(direction, true);
    const double offset = dot(factors, mean_);
    const Values sums = rows_.sum_here(size + 3, [&](const Visit& visit) {
      const Lines<const double> x = visit.block.lines<double>();
      const Lines<double> y = visit.workspace.take_lines<double>(1, x.width);
      mixture_kernels<double>().combine(factors.data(), x, y);
      for (Index row = 0; row < x.width; ++row) {
        const double value = y.data[row] - offset;
        if (row < visit.block.rows()) projections_[visit.first_row + row] = value;
        double term = visit.block.weights<double>()[row];
        visit.sums[size + 1] += term * value * value;
        visit.sums[size + 2] += term * value * value * value;
        for (int i = 0; i < power; ++i) term *= value;
        visit.sums[size] += y.data[row] = term;
      }
      mixture_kernels<double>().correlate(readable(y), x, visit.sums.data());
    });
    // For two point masses, this is halfway between them.
    threshold_ = sums[size + 1] > 0 ? sums[size + 2] / sums[size + 1] / 2 : 0;
    Values result(size);
    for (Index c = 0; c < size; ++c) result[c] = (sums[c] - sums[size] * mean_[c]) / rows_.weight();
    return apply(result, false);
  }

  // Across the direction of the last pull.
  Labels cut() const {
    Labels labels(projections_.size());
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

// From a random direction, power 1 is the power method, and finds the longest one. Powers 2 and 3
// are FastICA's steps towards an extreme of the skewness or of the kurtosis. Those find clusters
// that lie side by side, where the longest direction runs along them.
Labels cut_across(const Rows& rows, const Component& whole, int power, Rng& rng) {
  View view(rows, whole, power > 1);
  Values direction(rows.columns());
  for (double& entry : direction) entry = rng.normal();
  for (int step = 0; step < direction_steps; ++step) {
    const double length = std::sqrt(dot(direction, direction));
    if (!(length > 0 && std::isfinite(length))) break;
    for (double& entry : direction) entry /= length;
    Values next = view.pull(direction, power);
    if (power == 3) add_scaled(next, -3, direction);
    direction = std::move(next);
  }
  return view.cut();
}

Labels cut_off_tail(const Rows& rows, const Gaussians& single) {
  const Density density(single, rows.has_gaps());
  Values heights(rows.count());
  const Values total = rows.sum_here(1, [&](const Visit& visit) {
    const Posterior<double> posterior = density.evaluate<double>(visit.block, visit.workspace);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      heights[visit.first_row + row] = posterior.log_densities[row];
      visit.sums[0] += visit.block.weights<double>()[row] * posterior.log_densities[row];
    }
  });
  Labels labels(rows.count());
  std::ranges::transform(heights, labels.begin(),
                         [&](double height) { return height < total[0] / rows.weight() ? 1 : 0; });
  return labels;
}

}  // namespace

std::vector<Labels> cuts(const Rows& rows, const Gaussians& single, Rng& rng) {
  const Component& whole = single.components.front();
  std::vector<Labels> result{cut_across(rows, whole, 1, rng)};
  if (rows.columns() > 1) result.push_back(cut_across(rows, whole, rng.below(2) == 0 ? 2 : 3, rng));
  if (single.type != Covariance::tied) result.push_back(cut_off_tail(rows, single));
  return result;
}

}  // namespace polyad::mixture
