// Completing the table of the combinations' mean codes.
//
// Gradient descent cannot settle the mean of a missing combination, since no term of the loss
// depends on it. So after training, it is predicted from the means of the seen combinations.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/tensor.hpp"
#include "vae/combinations.hpp"

namespace polyad {

struct Completion {
  Tensor means;                       ///< f64 [combinations, latent]
  std::int64_t interaction_rank = 0;  ///< As in TableModel.
  std::string method;                 ///< For people to read.
};

/// `counts` has the number of pictures of each combination, and `means` is f64 [combinations,
/// latent]. The rows of combinations without pictures are replaced, unless there are too many seen
/// ones to solve for. `scatter` is the mean squared distance of a picture's code from the mean of
/// its combination. The more there is, the further a mean of few pictures moves towards its
/// prediction.
Completion complete_means(const CombinationTable& table, const std::vector<std::int64_t>& counts,
                          const Tensor& means, double scatter = 0);

}  // namespace polyad
