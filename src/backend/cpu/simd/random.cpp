// Random fills. The generator can jump to any position, so every thread and lane has its own.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "core/draws.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using Words = Vector<std::uint64_t>;
using Narrow = Vector<float, vector_bytes / 2>;

// The number is placed in the fraction of 2^52, as only AVX-512 can convert 64-bit integers.
POLYAD_INLINE Vector<double> to_real(Words below_2_52) {
  return __builtin_bit_cast(Vector<double>, below_2_52 | 0x4330000000000000U) - 0x1p52;
}

// The formulas of core/draws.hpp. They are in f64 as there, and so round to the same f32.
POLYAD_INLINE Narrow draw(Distribution distribution, Words bits) {
  if (distribution == Distribution::uniform) {
    const Narrow value = __builtin_convertvector(
        to_real(bits >> 12) * 0x1p-52 + to_real(bits >> 11 & 1) * 0x1p-53, Narrow);
    return value < 1 ? value : Narrow{} + 0x1.fffffep-1F;
  }
  const Vector<double> radial = (to_real(bits >> 32) + 0.5) * 0x1p-32;
  const Vector<double> turn = to_real(bits & 0xffffffff) * 0x1p-32;
  return __builtin_convertvector(sqrt(-2 * log(radial)) * sine<1>(2 * std::numbers::pi * turn),
                                 Narrow);
}

}  // namespace

void CpuBackend::random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                             void* out) const {
  const auto state = __builtin_bit_cast(draws::State, rng);
  for_each_piece(count, 8, [&](Index first, Index size) {
    Index next = first;
    for (; dtype == DType::f32 && next + lanes<double> <= first + size; next += lanes<double>) {
      const Words positions = lane_numbers<std::uint64_t>() + (state.position + next);
      store(static_cast<float*>(out) + next, draw(distribution, draws::bits(state.key, positions)));
    }
    Rng moved = rng;
    moved.seek(rng.position() + next);
    Backend::random_fill(dtype, distribution, moved, first + size - next,
                         static_cast<char*>(out) + next * byte_size(dtype));
  });
}

}  // namespace polyad::POLYAD_ISA
