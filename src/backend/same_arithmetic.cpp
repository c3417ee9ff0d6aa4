#include "backend/same_arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "polyad/random.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

// OpenBLAS and the C library both choose their code by the CPU.
std::uint64_t trial_digest() {
  constexpr Index size = 48;
  Rng rng;
  std::vector<double> matrix(size * size);
  for (Index i = 0; i < size; ++i) {
    for (Index c = 0; c < i; ++c) {
      matrix[i * size + c] = matrix[c * size + i] = std::exp(rng.normal() / 8) - 1;
    }
    matrix[i * size + i] = size;
  }
  Packet results;
  results.put(symmetric_eigen(matrix, size).vectors, cholesky(matrix, size));
  invert_lower(matrix, size);
  return digest(results.put(matrix).bytes());
}

}  // namespace

void require_same_arithmetic(const Ranks& ranks) {
  if (ranks.size() == 1) return;
  ranks.require_same("Polyad's version", version());
  ranks.require_same("the device", active_device());
  const auto kernels = concatenated(ranks, std::vector{std::string(active_kernels())});
  const auto digests = concatenated(ranks, std::vector{trial_digest()});
  for (int other = 1; other < ranks.size(); ++other) {
    require(kernels[other] == kernels[0], "rank 0 uses the ", kernels[0], " kernels and rank ",
            other, " the ", kernels[other], " ones, which round differently; give all ranks the ",
            "narrowest, by --kernels or POLYAD_KERNELS");
    require(
        digests[other] == digests[0], "ranks 0 and ", other, " round differently; give all ",
        "ranks the same OpenBLAS and C library, and on unlike CPUs the same OPENBLAS_CORETYPE, ",
        "such as Haswell");
  }
}

}  // namespace polyad
