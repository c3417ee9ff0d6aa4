// Fitting a decomposition from nothing, with or without missing cells.
#pragma once

#include "decompose/iteration.hpp"
#include "decompose/target.hpp"

namespace polyad::decompose {

/// What a kind of decomposition has to offer.
struct Method {
  Index rank;  ///< The highest of its ranks.
  bool non_negative;
  Sweep sweep;  ///< On the target's values as they are.
  std::function<Tensor(const Factors&)> model;
  /// Makes room for some more CP terms. The factors may be empty.
  std::function<void(Factors&, const Factors& terms)> widen;
  int iterations;
  double tolerance;
};

Estimate fit_by_growth(Target& target, const Method& method, Rng& rng);

/// left [m, a], right [m, b] -> [m, a + count], with the first `count` columns of the right.
Matrix with_columns(const Matrix& left, const Matrix& right, Index count);

}  // namespace polyad::decompose
