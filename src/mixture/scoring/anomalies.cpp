#include "mixture/scoring/anomalies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/threads/parallel.hpp"
#include "mixture/rows/slabs.hpp"

namespace polyad::mixture {

Scorer::Scorer(const Gaussians& model, const Scaling& scaling, bool with_gaps)
    : density_(model, with_gaps) {
  for (const double scale : scaling.scale) log_scales_.push_back(std::log(scale));
}

Scorer::Scores Scorer::score(const Block& block, Workspace& workspace) const {
  return in_own_units(density_.posterior<double>(block, workspace), block, workspace);
}

Scorer::Scores Scorer::in_own_units(const Posterior<double>& posterior, const Block& block,
                                    Workspace& workspace) const {
  const Scores scores{posterior.responsibilities, posterior.log_densities,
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
    // On average, a Gaussian draw's log density is 1/2 below the peak for each dimension. So that
    // much is subtracted for each missing cell.
    scores.completed[row] -= static_cast<double>(gaps.size()) / 2;
    for (Index j = 0; j < scores.responsibilities.count; ++j) {
      const double probability =
          line(scores.responsibilities, j)[row] / block.weights<double>()[row];
      scores.completed[row] += probability * line(posterior.gap_log_peaks, j)[row];
    }
  });
  return scores;
}

Matrix Scorer::evaluate_on(Device& device, std::span<const Block> blocks, Index rows) const {
  SlabBuilder<double> builder(rows, std::ssize(log_scales_));
  parallel_for(std::ssize(blocks), [&](Index index, int /*worker*/) {
    builder.place(blocks[index], index * block_rows);
  });
  const std::unique_lock turn = take_device_turn();
  const std::unique_ptr<Slab<double>> slab = builder.send(device);
  Workspace workspace(device);
  const Posterior<double> posterior = density_.posterior<double>(slab->block(), workspace);
  const auto [responsibilities, count, width] = posterior.responsibilities;
  Matrix result(count + 1, width);
  device.download(responsibilities, sizeof(double) * count * width, result.values().data());
  device.download(posterior.log_densities, sizeof(double) * width, result.row(count).data());
  return result;
}

void Scorer::score_on(Device& device, Index rows, const Load& load, const Store& store) const {
  const Index step = slab_rows(std::ssize(log_scales_));
  for (Index top = 0; top < rows; top += step) {
    const Index length = std::min(step, rows - top);
    std::vector<Block> blocks((length + block_rows - 1) / block_rows);
    parallel_for(std::ssize(blocks), [&](Index index, int /*worker*/) {
      const Index first = index * block_rows;
      load(blocks[index], top + first, std::min(block_rows, length - first));
    });
    const auto is_complete = [](const Block& block) { return block.gaps().empty(); };
    Matrix lines =
        std::ranges::any_of(blocks, is_complete) ? evaluate_on(device, blocks, length) : Matrix();
    parallel_for(std::ssize(blocks), [&](Index index, int /*worker*/) {
      const Block& block = blocks[index];
      const Index first = index * block_rows;
      Workspace workspace;
      if (!is_complete(block)) return store(score(block, workspace), top + first, block.rows());
      const Index count = lines.rows() - 1;
      const Posterior<double> posterior{{&lines(0, first), count, lines.columns()},
                                        &lines(count, first)};
      store(in_own_units(posterior, block, workspace), top + first, block.rows());
    });
  }
}

double anomaly_threshold(const Rows& rows, const Gaussians& model, const Scaling& scaling,
                         double fraction) {
  if (fraction == 0) return -HUGE_VAL;
  const Scorer scorer(model, scaling, rows.has_gaps());
  // Each is paired with its row's weight.
  std::vector<std::pair<double, double>> log_densities(rows.count());
  rows.for_each([&](const Visit& visit) {
    const Scorer::Scores scores = scorer.score(visit.block, visit.workspace);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      log_densities[visit.first_row + row] = {scores.completed[row],
                                              visit.block.weights<double>()[row]};
    }
  });
  std::ranges::sort(log_densities);
  std::size_t first_normal = 0;
  double below = log_densities.front().second;
  while (first_normal + 1 < log_densities.size() &&
         below <= fraction * rows.weight() * (1 + 1e-12)) {
    below += log_densities[++first_normal].second;
  }
  // The threshold lies just under that row, so that rounding flags neither it nor its copies.
  return log_densities[first_normal].first - 1e-6;
}

}  // namespace polyad::mixture
