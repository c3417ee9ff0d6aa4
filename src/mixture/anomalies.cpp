#include "mixture/anomalies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mixture/gaps.hpp"

namespace polyad::mixture {

Scorer::Scorer(const Gaussians& model, const Scaling& scaling, bool with_gaps)
    : density_(model, with_gaps) {
  for (const double scale : scaling.scale) log_scales_.push_back(std::log(scale));
}

Scorer::Scores Scorer::score(const Block& block, Workspace& workspace) const {
  const Posterior<double> posterior = density_.evaluate<double>(block, workspace);
  const Scores scores{posterior.shares, posterior.log_densities,
                      workspace.take<double>(block.width())};
  const double offset =
      density_.offset() - std::accumulate(log_scales_.begin(), log_scales_.end(), 0.0);
  for (Index row = 0; row < block.rows(); ++row) {
    scores.completed[row] = scores.log_densities[row] += offset;
  }
  for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    for (const Gap& gap : gaps) scores.log_densities[row] += log_scales_[gap.column];
    if (gaps.size() == log_scales_.size()) scores.log_densities[row] = 0;
    // A typical draw lies half a nat per cell below the peak.
    scores.completed[row] -= static_cast<double>(gaps.size()) / 2;
    for (Index j = 0; j < scores.shares.count; ++j) {
      const double probability = line(scores.shares, j)[row] / block.weights<double>()[row];
      scores.completed[row] += probability * line(posterior.gap_peaks, j)[row];
    }
  });
  return scores;
}

double anomaly_threshold(const Rows& rows, const Gaussians& model, const Scaling& scaling,
                         double share) {
  if (share == 0) return -HUGE_VAL;
  const Scorer scorer(model, scaling, rows.has_gaps());
  std::vector<std::pair<double, double>> heights(rows.count());
  rows.for_each([&](const Visit& visit) {
    const Scorer::Scores scores = scorer.score(visit.block, visit.workspace);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      heights[visit.first_row + row] = {scores.completed[row], visit.block.weights<double>()[row]};
    }
  });
  std::ranges::sort(heights);
  std::size_t first_normal = 0;
  double below = heights.front().second;
  while (first_normal + 1 < heights.size() && below <= share * rows.weight() * (1 + 1e-12)) {
    below += heights[++first_normal].second;
  }
  // Just under that row, so that rounding flags neither it nor its copies.
  return heights[first_normal].first - 1e-6;
}

}  // namespace polyad::mixture
