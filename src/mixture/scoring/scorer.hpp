// Log densities in the data's own units.
#pragma once

#include <functional>

#include "mixture/em/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// Takes blocks in the standard units of `scaling`, and gives densities in the data's own units.
class Scorer {
 public:
  Scorer(Gaussians model, Scaling scaling, bool with_gaps);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  const Gaussians& model() const { return model_; }
  const Density& density() const { return density_; }

  struct Scores {
    Lines<double> responsibilities;  ///< [components, width], times the row's weight.
    double* log_densities;           ///< [width], of the cells that a row has.
    /// [width]: the same with typical values in its missing cells, so that one threshold suits all
    /// rows.
    double* completed;
    /// [width]: that again, but of the transformed columns. Anomaly scores go by this, so that a
    /// value which is unusually small counts like one that is unusually large.
    double* judged;
  };
  /// The scores live in the workspace.
  Scores score(const Block& block, Workspace& workspace) const;

  using Load = std::function<void(Block& block, Index first_row, Index rows)>;
  using Store = std::function<void(const Scores& scores, Index first_row, Index rows)>;
  /// Scores many rows, slab by slab. Both functions are called for each block, by several threads.
  /// Blocks with gaps are left to the CPU.
  void score_on(Device& device, Index rows, const Load& load, const Store& store) const;

 private:
  Scores in_own_units(const Posterior<double>& posterior, const Block& block,
                      Workspace& workspace) const;
  /// Returns [components + 1, padded rows]: the responsibilities, and then the log densities.
  Matrix evaluate_on(Device& device, std::span<const Block> blocks, Index rows) const;

  Gaussians model_;
  Scaling scaling_;
  Density density_;
  Values log_scales_;
};

}  // namespace polyad::mixture
