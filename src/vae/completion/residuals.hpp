// The distribution of the codes around their combination's mean.
//
// A residual is a picture's code less that mean. The prior takes residuals to be N(0, I), which has
// mass where the decoder never trained. So samples come instead from Gaussian mixtures that are
// fitted to the real residuals.
//
// A combination with enough pictures or stand-ins has its own mixture. For the others, the
// combinations are put into groups that
// agree in certain attributes, and each group has one mixture. Those attributes are the ones that
// best predict the residuals of a seen combination that is left out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "polyad/mixture.hpp"
#include "vae/combinations.hpp"
#include "vae/training/data_parallel.hpp"

namespace polyad {

struct ResidualFit {
  std::vector<std::size_t> shared_over;  ///< The attributes of a group, most useful first.
  std::vector<Mixture> mixtures;
  std::vector<std::int32_t> mixture_of;  ///< For each combination, an index into `mixtures`.
};

/// `residuals` is f64 [pictures, latent], and `combinations` has an entry for each picture.
ResidualFit fit_residuals(const CombinationTable& table, std::span<const std::int64_t> combinations,
                          const Tensor& residuals, std::uint64_t seed,
                          const DataParallel& parallel = {});

}  // namespace polyad
