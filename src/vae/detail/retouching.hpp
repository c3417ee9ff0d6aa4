// Retouching, which carries local edits to missing combinations.
//
// Sunglasses lie elsewhere in each face, so mean pictures show no analogy. But the decoder draws
// any seen face with them and without. A retoucher learns the edit from such pairs, and makes it on
// samples of the missing combination's neighbour. If the reader finds the results clearer than the
// decoder's own pictures, the decoder learns to draw them during sharpening.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/detail/reader.hpp"
#include "vae/rehearsal/local_edits.hpp"

namespace polyad {

/// Pictures for the decoder to learn. The tensors are undefined if there are no combinations.
struct Retouched {
  std::vector<std::int64_t> combinations;  ///< Each once.
  Tensor codes;                            ///< [count, latent]
  Tensor pictures;                         ///< [count, height, width, channels]
};

/// How many targets all the edits together may have.
std::int64_t most_retouched(const Frame& frame);

/// The model must have its LatentFit. If the retoucher is needed, it trains for `steps` steps.
Retouched retouch(const detail::VaeState& state, std::span<const LocalEdit> edits,
                  const Reader& reader, const DataParallel& parallel, std::int64_t steps);

}  // namespace polyad
