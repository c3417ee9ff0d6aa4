// The random generator's formulas, apart from its state, so that a device can draw the same
// numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/host_device.hpp"

namespace polyad::draws {

// The constants are those of SplitMix64 (Steele, Lea and Flood 2014).
inline constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15;

/// A Word is a std::uint64_t, or a vector of them.
template <class Word>
[[gnu::always_inline]] POLYAD_HOST_DEVICE inline Word scramble(Word x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Laid out like an Rng, so that std::bit_cast can copy its private members for a kernel.
struct State {
  std::uint64_t key;
  std::uint64_t position;
};

template <class Word>
[[gnu::always_inline]] POLYAD_HOST_DEVICE inline Word bits(std::uint64_t key, Word position) {
  return scramble(key + (position + 1) * golden_step);
}

POLYAD_HOST_DEVICE inline double uniform(std::uint64_t bits) {
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

/// The Box-Muller transform of a draw's two halves. So a normal number takes one draw, like any
/// other.
POLYAD_HOST_DEVICE inline double normal(std::uint64_t bits) {
  const double radial = (static_cast<double>(bits >> 32) + 0.5) * 0x1p-32;
  const double turn = static_cast<double>(bits & 0xffffffff) * 0x1p-32;
  return std::sqrt(-2 * std::log(radial)) * std::cos(2 * std::numbers::pi * turn);
}

}  // namespace polyad::draws
