// Making pictures a batch at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/pool.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"
#include "vae/frame.hpp"

namespace polyad {

/// Asks `intensities_of` for each batch of the pictures' rows. It allocates only from the pool.
template <class Intensities>
void fill_pictures(const Frame& frame, std::span<std::uint8_t> pixels,
                   const Intensities& intensities_of) {
  const std::int64_t size = frame.picture().size();
  const std::int64_t count = std::ssize(pixels) / size;
  require(count * size == std::ssize(pixels), pixels.size(),
          " bytes are not whole pictures of shape ", frame.picture());
  for (std::int64_t first = 0; first < count; first += frame.batch_size()) {
    PoolVector<std::int64_t> rows(std::min(frame.batch_size(), count - first));
    std::iota(rows.begin(), rows.end(), first);
    frame.store(intensities_of(rows), pixels.subspan(first * size));
  }
}

template <class Fill>
ImageSet new_pictures(std::int64_t count, const Shape& picture, const Fill& fill) {
  require(count >= 0, "the count of pictures must not be negative, but is ", count);
  const Shape shape = batch_of(count, picture);
  std::vector<std::uint8_t> pixels(shape.size());
  fill(std::span(pixels));
  return {shape, std::move(pixels)};
}

template <class Intensities>
ImageSet render_pictures(const Frame& frame, std::int64_t count,
                         const Intensities& intensities_of) {
  return new_pictures(count, frame.picture(), [&](std::span<std::uint8_t> pixels) {
    fill_pictures(frame, pixels, intensities_of);
  });
}

/// The same with each rank drawing one stretch of the pictures, and all getting all.
template <class Intensities>
ImageSet render_pictures(const Frame& frame, std::int64_t count, const Ranks& ranks,
                         const Intensities& intensities_of) {
  const Partition shares = Partition::even(ranks, count);
  std::vector<std::uint8_t> own(shares.count() * frame.picture().size());
  fill_pictures(frame, own, [&](std::span<std::int64_t> rows) {
    for (std::int64_t& row : rows) row += shares.first();
    return intensities_of(rows);
  });
  return {batch_of(count, frame.picture()), concatenated(ranks, std::move(own))};
}

}  // namespace polyad
