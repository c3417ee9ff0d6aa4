// The distribution of the codes around their cell's mean.
//
// N(M(y), I) has mass where the decoder never trained, so samples come from mixtures that are
// fitted to the residuals instead. A missing cell borrows the mixture of the seen cells that share
// certain attributes with it: those that best predict the residuals of a seen cell left out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "polyad/mixture.hpp"
#include "vae/combinations.hpp"

namespace polyad {

struct ResidualFit {
  std::vector<std::size_t> shared_over;  ///< The most telling attribute first.
  std::vector<Mixture> mixtures;
  std::vector<std::int32_t> mixture_of;  ///< For each cell of the table.
};

/// `residuals` is f64 [cells.size(), latent]. Ranks must all give the same, and share the work.
ResidualFit fit_residuals(const CombinationTable& table, std::span<const std::int64_t> cells,
                          const Tensor& residuals, std::uint64_t seed, const Ranks& ranks = {});

}  // namespace polyad
