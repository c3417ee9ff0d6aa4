// A row's missing cells, given its others. Under each component they follow a Gaussian or a t
// distribution, and the row's responsibilities mix those.
#pragma once

#include "mixture/em/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

struct Moments {
  double mean = 0;
  double variance = 0;

  /// Mixes in a part that has this share of the new whole, by the law of total variance.
  void mix(const Moments& part, double share) {
    const double offset = part.mean - mean;
    mean += share * offset;
    variance =
        (1 - share) * variance + share * part.variance + share * (1 - share) * offset * offset;
  }
};

/// Those after the transform is undone, by Gauss-Hermite quadrature. Student's t is taken as the
/// Gaussian of its variance.
Moments untransformed(const ColumnTransform& transform, Moments moments);

/// A random value for each of the block's gaps, in standard units. The density must be the model's.
/// Row i takes its random numbers from the seed's stream `first_row + i`.
Values draw_gaps(const Gaussians& model, const Density& density, const Block& block,
                 std::uint64_t seed, Index first_row);

}  // namespace polyad::mixture
