// Factor covariances (Ghahramani and Hinton 1996): S = D + F'F, with a diagonal D and the loadings
// F [rank, columns]. No matrix [columns, columns] is ever formed, so all costs are linear in the
// columns. By Woodbury's identity,
//
//   inverse(S) = inverse(D) - B'B       where  M = I + F inverse(D) F' = L L'
//   det S      = det D det M            and    B = inverse(L) F inverse(D)
#pragma once

#include "mixture/gaussians.hpp"

namespace polyad::mixture {

struct Woodbury {
  Woodbury() = default;
  explicit Woodbury(const Component& component);

  Matrix inner;                ///< M [rank, rank]
  Matrix whitening;            ///< inverse(L) [rank, rank]
  Matrix projection;           ///< B [rank, columns]
  double log_determinant = 0;  ///< Of M.
};

/// The M step for the loadings and the diagonal. `next` comes with its new mean and its rows' whole
/// variances. `cross` [rank, columns] is the mean of B x x', with the B of the `old` component.
void refit_factors(Component& next, const Component& old, Matrix cross);

/// [rank]: each factor's variance in units of the diagonal, the largest first.
Values factor_strengths(const Component& component);
/// Keeps the strongest factors, and moves the variance of the others to the diagonal.
void keep_factors(Component& component, Index rank);
/// Drops factors, or adds weak random ones for EM to turn into useful directions.
Gaussians with_rank(Gaussians model, Index rank, Rng& rng);
/// The rank, up to the model's own, with the best BIC on so many rows.
Index rank_by_bic(const Gaussians& model, double rows);

/// D + F'F [columns, columns]
Matrix whole_covariance(const Component& component);

}  // namespace polyad::mixture
