// Log densities in the data's own units, and the threshold below which a row is an anomaly.
#pragma once

#include "mixture/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// Scores blocks that are in these standard units.
class Scorer {
 public:
  /// The model must outlive this.
  Scorer(const Gaussians& model, const Scaling& scaling, bool with_gaps);

  struct Scores {
    Lines<double> shares;
    double* log_densities;  ///< Of the cells that a row has.
    /// The same with typical values in its other cells, so that one threshold suits all rows.
    double* completed;
  };
  /// They live in the workspace.
  Scores score(const Block& block, Workspace& workspace) const;

  using Load = std::function<void(Block& block, Index first_row, Index rows)>;
  using Report = std::function<void(const Scores& scores, Index first_row, Index rows)>;
  /// Scores many rows, slab by slab. Both functions are called for each block, by several threads.
  /// Blocks with gaps are left to the CPU.
  void score_on(Device& device, Index rows, const Load& load, const Report& report) const;

 private:
  Scores in_own_units(const Posterior<double>& posterior, const Block& block,
                      Workspace& workspace) const;
  /// Each component's line of probabilities, and then a line of log densities.
  Matrix evaluate_on(Device& device, std::span<const Block> blocks, Index rows) const;

  Density density_;
  Values log_scales_;
};

/// The log density that `share` of the rows' weight lies below.
double anomaly_threshold(const Rows& rows, const Gaussians& model, const Scaling& scaling,
                         double share);

}  // namespace polyad::mixture
