// What a Mixture holds. Scoring has files of its own, so that a program which only draws rows does
// not link it.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "mixture/gaussians.hpp"

namespace polyad {
namespace mixture {
class Scorer;
/// Student's t is a Gaussian whose precision is multiplied by this. It is 1 for infinite degrees.
double draw_precision(double degrees, Rng& rng);
}  // namespace mixture

// It would be exported along with Mixture, so its functions are hidden one by one.
struct Mixture::State {
  [[gnu::visibility("hidden")]] State(Tensor all_weights, Tensor all_means, Tensor all_covariances,
                                      Covariance covariance_type, MixtureFamily whole_family);

  Index components() const { return means.shape()[0]; }
  Index dimensions() const { return means.shape()[1]; }
  mixture::Gaussians in_units(const mixture::Scaling& units) const {
    return mixture::to_gaussians(weights, means, covariances, type, units, family);
  }
  /// It is made on first use, because it would triple the memory of a mixture that is only drawn
  /// from.
  [[gnu::visibility("hidden")]] const mixture::Scorer& scorer() const;
  /// Refuses any but f32 or f64 rows [count, dimensions].
  [[gnu::visibility("hidden")]] Index count_rows(const Tensor& rows) const;
  /// rows [count, columns] -> out
  template <class T>
  [[gnu::visibility("hidden")]] void score(const Mixture& owner, std::span<const T> rows,
                                           const MixtureScores& out) const;

  Tensor weights, means, covariances;
  Covariance type;
  MixtureFamily family;
  Index clusters;
  mixture::Scaling scaling;
  std::vector<Matrix> roots;  ///< One for each component, or one for all if they are tied.
  mutable std::mutex scorer_mutex;
  mutable std::shared_ptr<const mixture::Scorer> cached_scorer;
  /// The same without the background, if there is one. It assigns the clusters.
  mutable std::shared_ptr<const mixture::Scorer> foreground;
};

}  // namespace polyad
