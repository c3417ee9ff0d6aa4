#include "mixture/scoring/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/threads/parallel.hpp"
#include "mixture/rows/slabs.hpp"

namespace polyad::mixture {

Scorer::Scorer(Gaussians model, Scaling scaling, bool with_gaps)
    : model_(std::move(model)), scaling_(std::move(scaling)), density_(model_, with_gaps) {
  for (const double scale : scaling_.scale) log_scales_.push_back(std::log(scale));
}

Scorer::Scores Scorer::score(const Block& block, Workspace& workspace) const {
  return in_own_units(density_.posterior<double>(block, workspace), block, workspace);
}

Scorer::Scores Scorer::in_own_units(const Posterior<double>& posterior, const Block& block,
                                    Workspace& workspace) const {
  const Scores scores{posterior.responsibilities, posterior.log_densities,
                      workspace.take<double>(block.width()), workspace.take<double>(block.width())};
  const double offset =
      density_.offset() - std::accumulate(log_scales_.begin(), log_scales_.end(), 0.0);
  for (Index row = 0; row < block.rows(); ++row) {
    scores.judged[row] = scores.log_densities[row] += offset;
  }
  for (Index c = 0; c < std::ssize(scaling_.transforms); ++c) {
    for (Index row = 0; row < block.rows() && scaling_.transforms[c].is_active(); ++row) {
      scores.log_densities[row] += scaling_.log_slope(c, line(block.lines<double>(), c)[row]);
    }
  }
  std::copy_n(scores.log_densities, block.rows(), scores.completed);
  for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    const auto missing = static_cast<double>(gaps.size());
    for (const Gap& gap : gaps) scores.log_densities[row] += log_scales_[gap.column];
    // On average, a Gaussian draw's log density is 1/2 below the peak for each dimension. So that
    // much is subtracted for each missing cell.
    double typical = -missing / 2;
    const auto probability = [&](Index j) {
      return line(scores.responsibilities, j)[row] / block.weights<double>()[row];
    };
    for (Index j = 0; j < model_.count(); ++j) {
      // Under Student's t, the row's own precision narrows or widens that Gaussian.
      const double narrowing =
          model_.has_heavy_tails() ? missing / 2 * std::log(line(posterior.precisions, j)[row]) : 0;
      typical += probability(j) * (line(posterior.gap_log_peaks, j)[row] + narrowing);
    }
    scores.completed[row] += typical;
    scores.judged[row] += typical;
    for (const Gap& gap : scaling_.transforms.empty() ? std::span<const Gap>() : gaps) {
      double expected = 0;
      for (Index j = 0; j < model_.count(); ++j) {
        expected += probability(j) * line(posterior.gap_means, j)[&gap - block.gaps().data()];
      }
      const double counted = scaling_.log_slope(gap.column, 0);  // A gap holds zero.
      scores.log_densities[row] -= counted;
      scores.completed[row] += scaling_.log_slope(gap.column, expected) - counted;
    }
    if (gaps.size() == log_scales_.size()) scores.log_densities[row] = 0;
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

}  // namespace polyad::mixture
