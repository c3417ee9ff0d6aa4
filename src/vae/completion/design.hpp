// What the seen combinations can say about the others.
#pragma once

#include <cstdint>
#include <vector>

#include "vae/combinations.hpp"

namespace polyad {

/// The least-squares problem "cell = sum of its values' effects" over the cells that have pictures.
/// A cell's row x has a 1 for each of its values, and X stacks the rows of the seen cells.
class AdditiveDesign {
 public:
  AdditiveDesign(const CombinationTable& table, const std::vector<std::int64_t>& counts);

  /// Whether x is a linear combination of X's rows. With two attributes, that is whether a chain
  /// of seen cells connects its two values.
  bool determines(std::int64_t cell) const;
  /// x' (X'X)^+ x. It is 1 for a seen cell that the other seen cells do not determine.
  double leverage(std::int64_t cell) const;

 private:
  double quadratic_form(const std::vector<double>& matrix, std::int64_t cell) const;

  const CombinationTable& table_;
  std::vector<double> pseudo_inverse_, null_projector_;
};

}  // namespace polyad
