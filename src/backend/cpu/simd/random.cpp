// Random fills. The generator can jump to any position, so every thread and lane has its own.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "core/draws.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using Words = Vector<std::uint64_t>;
using Narrow = Vector<float, vector_bytes / 2>;

constexpr Index most_vectors = 32;

// The number is placed in the fraction of 2^52, as only AVX-512 can convert 64-bit integers.
POLYAD_INLINE Vector<double> to_real(Words below_2_52) {
  return __builtin_bit_cast(Vector<double>, below_2_52 | 0x4330000000000000U) - 0x1p52;
}

// The formulas of core/draws.hpp. They are in f64 as there, and so round to the same f32. Each
// stage is a long chain of dependent steps, and only in a loop of its own can several of them
// overlap.
void draw_vectors(Distribution distribution, draws::State state, Index vectors, float* out) {
  Words bits[most_vectors];
  for (Index i = 0; i < vectors; ++i)
    bits[i] = draws::bits(state.key,
                          lane_numbers<std::uint64_t>() + (state.position + i * lanes<double>));
  if (distribution == Distribution::uniform) {
    for (Index i = 0; i < vectors; ++i) {
      const Narrow value = __builtin_convertvector(
          to_real(bits[i] >> 12) * 0x1p-52 + to_real(bits[i] >> 11 & 1) * 0x1p-53, Narrow);
      store(out + i * lanes<double>, value < 1 ? value : Narrow{} + 0x1.fffffep-1F);
    }
    return;
  }
  Vector<double> logs[most_vectors], cosines[most_vectors];
  for (Index i = 0; i < vectors; ++i) logs[i] = log((to_real(bits[i] >> 32) + 0.5) * 0x1p-32);
  for (Index i = 0; i < vectors; ++i)
    cosines[i] = sine<1>(2 * std::numbers::pi * (to_real(bits[i] & 0xffffffff) * 0x1p-32));
  for (Index i = 0; i < vectors; ++i)
    store(out + i * lanes<double>,
          __builtin_convertvector(sqrt(-2 * logs[i]) * cosines[i], Narrow));
}

}  // namespace

void CpuBackend::random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                             void* out) const {
  const auto state = __builtin_bit_cast(draws::State, rng);
  for_each_piece(count, 8, [&](Index first, Index size) {
    Index next = first;
    while (dtype == DType::f32 && next + lanes<double> <= first + size) {
      const Index vectors = smaller((first + size - next) / lanes<double>, most_vectors);
      draws::State from = state;
      from.position += next;
      draw_vectors(distribution, from, vectors, static_cast<float*>(out) + next);
      next += vectors * lanes<double>;
    }
    Rng moved = rng;
    moved.seek(rng.position() + next);
    Backend::random_fill(dtype, distribution, moved, first + size - next,
                         static_cast<char*>(out) + next * byte_size(dtype));
  });
}

}  // namespace polyad::POLYAD_ISA
