#include "vae/training/picture_trade.hpp"

#include <algorithm>

#include "core/pool.hpp"
#include "vae/frame.hpp"

namespace polyad {

void trade_pictures(const ImageSet& own, const Partition& shares,
                    std::span<const std::span<const std::int64_t>> wanted,
                    std::span<std::uint8_t> pixels) {
  const Ranks& ranks = shares.ranks();
  const std::size_t size = picture_shape(own).size();
  const std::span<const std::int64_t> mine = wanted[ranks.rank()];
  std::size_t all_wanted = 0;
  for (const auto rows : wanted) all_wanted += rows.size();
  // Room for the worst case keeps the sizes, and so the pool's blocks, the same at every step.
  const Buffer outgoing((all_wanted - mine.size()) * size), incoming(mine.size() * size);

  PoolVector<std::size_t> counts(ranks.size());
  for (const std::int64_t row : mine) ++counts[shares.owner(row)];
  PoolVector<Parcels> parcels(ranks.size());
  char *out = outgoing.as<char>(), *in = incoming.as<char>();
  for (int other = 0; other < ranks.size(); ++other) {
    if (other == ranks.rank()) continue;
    const char* const first = out;
    for (const std::int64_t row : wanted[other]) {
      if (!shares.owns(row)) continue;
      std::memcpy(out, own.picture(row - shares.first()).data(), size);
      out += size;
    }
    parcels[other] = {{first, out}, {in, counts[other] * size}};
    in += counts[other] * size;
  }
  exchange(ranks, parcels, static_cast<std::int64_t>(all_wanted * size));

  for (std::size_t index = 0; index < mine.size(); ++index) {
    const std::int64_t row = mine[index];
    if (shares.owns(row)) {
      std::memcpy(&pixels[index * size], own.picture(row - shares.first()).data(), size);
    } else {
      std::span<char>& received = parcels[shares.owner(row)].in;
      std::memcpy(&pixels[index * size], received.data(), size);
      received = received.subspan(size);
    }
  }
}

}  // namespace polyad
