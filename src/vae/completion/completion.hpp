// Completing the table of the cells' mean codes.
//
// Gradient descent cannot settle a missing cell, since no term of the loss depends on it. Here it
// is predicted from the seen cells' means, by one of these models:
//
// - main effects alone;
// - main effects and the interactions of pairs, if there are more than two attributes;
// - main effects, except along the r directions in which the seen cells interact most. There, one
//   attribute is taken to have no main effect, so that the interaction must cancel over each of its
//   values. If "red" means blue for odd digits, this is what makes a digit's two cells opposites.
//
// The model and r are chosen by how well they predict seen cells that are left out one at a time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/tensor.hpp"
#include "vae/combinations.hpp"

namespace polyad {

struct Completion {
  Tensor means;  ///< f64 [cells, latent]
  Tensor trust;  ///< f64 [cells], as in CombinationReport.
  std::int64_t rank = 0;
  std::string method;
};

/// `means` is f64 [cells, latent]. The rows of cells without pictures are replaced, unless there
/// are too many seen cells to solve for.
Completion complete_means(const CombinationTable& table, const std::vector<std::int64_t>& counts,
                          const Tensor& means);

}  // namespace polyad
