#include "polyad/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/fail.hpp"

namespace polyad {
namespace {

// The constants are those of SplitMix64 (Steele, Lea and Flood 2014).
constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15;

std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

Rng::Rng(std::uint64_t seed, std::uint64_t stream)
    : key_(scramble(scramble(seed + golden_step) + stream * golden_step)) {}

std::uint64_t Rng::bits() { return scramble(key_ + ++position_ * golden_step); }

double Rng::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

// Box and Muller's transform of one draw's two halves: every kind of number costs one position.
double Rng::normal() {
  const std::uint64_t draw = bits();
  const double radial = (static_cast<double>(draw >> 32) + 0.5) * 0x1p-32;
  const double turn = static_cast<double>(draw & 0xffffffff) * 0x1p-32;
  return std::sqrt(-2 * std::log(radial)) * std::cos(2 * std::numbers::pi * turn);
}

std::int64_t Rng::below(std::int64_t bound) {
  require(bound > 0, "Rng::below: the bound must be positive, not ", bound);
  return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(bound));
}

std::vector<std::int64_t> Rng::permutation(std::int64_t count) {
  require(count >= 0, "Rng::permutation: the count must not be negative, but is ", count);
  std::vector<std::int64_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t last = count - 1; last > 0; --last) {
    std::swap(order.begin()[last], order.begin()[below(last + 1)]);
  }
  return order;
}

}  // namespace polyad
