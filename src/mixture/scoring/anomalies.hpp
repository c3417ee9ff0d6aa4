// Log densities in the data's own units, and the threshold below which a row is an anomaly.
#pragma once

#include <functional>

#include "mixture/em/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

/// Takes blocks in the standard units of `scaling`, and gives densities in the data's own units.
class Scorer {
 public:
  /// The model must outlive this.
  Scorer(const Gaussians& model, const Scaling& scaling, bool with_gaps);

  struct Scores {
    Lines<double> responsibilities;  ///< [components, width], times the row's weight.
    double* log_densities;           ///< [width], of the cells that a row has.
    /// [width]: the same with typical values in its missing cells, so that one threshold suits all
    /// rows.
    double* completed;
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

  Density density_;
  Values log_scales_;
};

/// The log density that `fraction` of the rows' weight lies below.
double anomaly_threshold(const Rows& rows, const Gaussians& model, const Scaling& scaling,
                         double fraction);

}  // namespace polyad::mixture
