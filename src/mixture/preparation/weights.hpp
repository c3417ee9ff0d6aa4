// How much evidence the rows are, given their weights and their copies.
#pragma once

#include <cmath>

#include "mixture/preparation/survey.hpp"

namespace polyad::mixture {

struct Evidence {
  double row_weight = 1;          ///< The weight that counts as one row.
  double most_weight = HUGE_VAL;  ///< The search takes heavier rows as if they had this weight.
};

/// Weights that are counts stand for so many rows. Any others only say how the rows compare, and
/// together count as Kish's effective number of rows. A plain mixture takes small whole numbers for
/// counts. Any other is more wary: it also limits the weights, and counts a row's copies once.
Evidence weigh_evidence(const Source& source, const Survey& survey, bool is_plain);

}  // namespace polyad::mixture
