#include "polyad/random.hpp"

#include <numeric>
#include <utility>

#include "core/draws.hpp"
#include "polyad/require.hpp"

namespace polyad {

Rng::Rng(std::uint64_t seed, std::uint64_t stream)
    : key_(draws::scramble(draws::scramble(seed + draws::golden_step) +
                           stream * draws::golden_step)) {}

std::uint64_t Rng::bits() { return draws::bits(key_, position_++); }
double Rng::uniform() { return draws::uniform(bits()); }
double Rng::normal() { return draws::normal(bits()); }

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
