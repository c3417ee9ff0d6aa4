#include "backend/cpu/simd/cpu_backend.hpp"

#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {

// The generator can jump to any position, so each thread runs the plain kernel on its own piece.
void CpuBackend::random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                             void* out) const {
  constexpr Index piece = 1024;
  parallel_for(divide_up(count, piece), [&](Index task, int /*worker*/) {
    const Index start = task * piece;
    Rng moved = rng;
    moved.seek(rng.position() + start);
    Backend::random_fill(dtype, distribution, moved, smaller(piece, count - start),
                         static_cast<char*>(out) + start * byte_size(dtype));
  });
}

const Backend& cpu_backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace polyad::POLYAD_ISA
