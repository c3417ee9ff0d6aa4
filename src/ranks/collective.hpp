// What a group of ranks does together. All of them must make the same calls in the same order,
// within together(), and never from a parallel_for. For one rank, each call is trivial.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ranks/link.hpp"
#include "ranks/packet.hpp"

namespace polyad {

/// Ranks::together, for a body that may return a result.
template <class Body>
auto together(const Ranks& ranks, const Body& body) {
  if (ranks.size() == 1) return body();
  if constexpr (std::is_void_v<decltype(body())>) {
    ranks.together(body);
  } else {
    std::vector<decltype(body())> result;
    ranks.together([&] { result.push_back(body()); });
    return decltype(body())(std::move(result.front()));
  }
}

/// Replaces the values by their sums over the ranks, with the same bits on each. Allocates from
/// the pool only.
void sum_over(const Ranks& ranks, std::span<float> values);
void sum_over(const Ranks& ranks, std::span<double> values);

/// Every rank's packet, in the order of the ranks.
std::vector<Packet> gather(const Ranks& ranks, const Packet& own);
/// Gives all ranks the values of rank `from`.
template <class... Values>
void broadcast(const Ranks& ranks, int from, Values&... values) {
  if (ranks.size() == 1) return;
  Packet own;
  if (ranks.rank() == from) own.put(values...);
  gather(ranks, own)[from].take(values...);
}
/// Every rank's items, one list after the other.
template <class T>
std::vector<T> concatenated(const Ranks& ranks, std::vector<T> items) {
  if (ranks.size() == 1) return items;
  std::vector<T> all;
  for (Packet& packet : gather(ranks, Packet().put(items))) {
    packet.take(items);
    all.insert(all.end(), items.begin(), items.end());
  }
  return all;
}

/// Exchanges parcels[r] with each other rank r. The ranks first compare `layout`, so pass a number
/// that would differ if they disagreed on the parcels' sizes.
void exchange(const Ranks& ranks, std::span<const Parcels> parcels, std::int64_t layout);

/// Adds bytes to a hash, so that ranks can compare long inputs without sending them. It detects
/// accidents, and is not cryptographic.
std::uint64_t digest(std::string_view bytes, std::uint64_t hash = 0);

/// How a list is divided among the ranks. Rank 0 has the first stretch of it, rank 1 the next, and
/// so on. A stretch may be empty.
class Partition {
 public:
  Partition() = default;
  /// Divides the items evenly. The first ranks each get one of those left over.
  static Partition even(const Ranks& ranks, std::int64_t total);
  /// The division in which this rank already holds `count` items. Collective.
  static Partition held(const Ranks& ranks, std::int64_t count);

  const Ranks& ranks() const { return ranks_; }
  std::int64_t total() const { return starts_.back(); }
  /// The first item of a rank's stretch. start(ranks().size()) is the total.
  std::int64_t start(int rank) const { return starts_[rank]; }
  int owner(std::int64_t item) const;

  /// This rank's stretch is [first, last).
  std::int64_t first() const { return start(ranks_.rank()); }
  std::int64_t last() const { return start(ranks_.rank() + 1); }
  std::int64_t count() const { return last() - first(); }
  bool owns(std::int64_t item) const { return item >= first() && item < last(); }
  template <class T>
  std::vector<T> own_part(const std::vector<T>& all) const {
    return {all.begin() + first(), all.begin() + last()};
  }

 private:
  Ranks ranks_;
  std::vector<std::int64_t> starts_{0, 0};
};

}  // namespace polyad
