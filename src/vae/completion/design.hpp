// What the seen combinations can say about the others.
#pragma once

#include <cstdint>
#include <vector>

#include "vae/combinations.hpp"

namespace polyad {

/// The design matrix X of the regression "a combination's mean is the sum of its values' effects".
/// X has a column for each value of each attribute. A combination's row x has a 1 for each of its
/// values, and X stacks the rows of the seen combinations.
class AdditiveDesign {
 public:
  AdditiveDesign(const CombinationTable& table, const std::vector<std::int64_t>& counts);

  /// Whether x lies in the span of X's rows. With two attributes, that is whether a chain of seen
  /// combinations connects its two values.
  bool determines(std::int64_t combination) const;
  /// x' (X'X)^+ x. It is 1 for a seen combination that the other seen ones do not determine.
  double leverage(std::int64_t combination) const;
  /// The weight of a seen combination in the least-squares prediction of another.
  double influence(std::int64_t seen, std::int64_t combination) const;
  /// The expected squared error in predicting it from the others, where that of noise alone is 1.
  double error_factor(std::int64_t combination) const;
  /// Makes a seen combination a missing one, unless the others would then fail to determine it.
  bool leave_out(std::int64_t combination);
  /// The other missing combinations whose pictures would determine this one, or else lower its
  /// leverage by at least a hundredth. Those that would leave the least leverage come first.
  std::vector<std::int64_t> most_helpful(std::int64_t combination) const;

 private:
  /// a' matrix b, for the rows of two combinations.
  double form(const std::vector<double>& matrix, std::int64_t a, std::int64_t b) const;

  const CombinationTable& table_;
  std::vector<std::int64_t> missing_;
  // Both are [values, values]: (X'X)^+, and the projector onto the null space of X.
  std::vector<double> pseudo_inverse_, null_projector_;
};

}  // namespace polyad
