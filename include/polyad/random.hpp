// Seeded random numbers, the same on every machine and at any thread count.
#pragma once

#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace polyad {

/// A counter-based generator: draw n is a hash of (seed, stream, n). Its whole state is therefore
/// its position, and threads can fill parts of one tensor independently. Not for cryptography.
class Rng {
 public:
  /// Different streams of one seed are independent.
  explicit Rng(std::uint64_t seed = 0, std::uint64_t stream = 0);

  std::uint64_t bits();
  double uniform();                        ///< In [0, 1).
  double normal();                         ///< Mean 0, variance 1.
  std::int64_t below(std::int64_t bound);  ///< In [0, bound).
  std::vector<std::int64_t> permutation(std::int64_t count);

  /// Save the position to resume a sequence later with seek().
  std::uint64_t position() const { return position_; }
  void seek(std::uint64_t position) { position_ = position; }

 private:
  std::uint64_t key_;
  std::uint64_t position_ = 0;
};

}  // namespace polyad
#pragma GCC visibility pop
