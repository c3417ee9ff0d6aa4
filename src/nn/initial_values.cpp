#include "nn/initial_values.hpp"

#include <cmath>

#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {
thread_local int blank_scopes = 0;
}

BlankWeights::BlankWeights() { ++blank_scopes; }
BlankWeights::~BlankWeights() { --blank_scopes; }

void require_sizes(const char* layer, std::int64_t in, std::int64_t out) {
  require(in > 0 && out > 0, layer, ": sizes must be positive, not ", in, " and ", out);
}

Tensor initial_values(const Shape& shape, std::int64_t fan_in, Rng& rng) {
  if (blank_scopes > 0) return empty(shape);
  return (2 * rand(shape, rng) - 1) / std::sqrt(fan_in);
}

}  // namespace polyad
