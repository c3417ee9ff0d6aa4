// The softmax of one row, which attention uses too.
#pragma once

#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {

/// y = softmax(x), or its logarithm. y may be x.
void softmax_row(Index length, bool is_log, const float* x, float* y);

/// dx = scale y (dy - sum(dy y)), which may overwrite dy.
POLYAD_INLINE void softmax_row_gradient(Index length, float scale, const float* y, const float* dy,
                                        float* dx) {
  const float expected = row_sum(
      length, [&](Index i, auto access) { return access.load(y + i) * access.load(dy + i); });
  for_each_vector<float>(length, [&](Index i, auto access) {
    access.store(dx + i, scale * access.load(y + i) * (access.load(dy + i) - expected));
  });
}

}  // namespace polyad::POLYAD_ISA
