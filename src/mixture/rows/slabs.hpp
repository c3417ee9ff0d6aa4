// A device needs far more rows at once than a cache holds. So it gets slabs: runs of blocks, laid
// side by side as one wide block.
#pragma once

#include <limits>
#include <mutex>

#include "mixture/rows/block.hpp"

namespace polyad::mixture {

/// Only tests change these, so that small tables reach every path.
struct DeviceLimits {
  /// With fewer cells, a pass on the CPU should take less time than a device's launches and
  /// transfers.
  Index least_cells = 100'000;
  /// A pass needs a few lines of scratch memory for each column and component, as wide as a slab.
  Index most_slab_blocks = 512;
  std::size_t most_kept_bytes = std::numeric_limits<std::size_t>::max();
};
DeviceLimits& device_limits();

bool suits_device(Index rows, Index columns);
/// The rows in one slab, which are a multiple of block_rows.
Index slab_rows(Index columns);

/// Passes take turns on a device, so that it holds the scratch memory of only one.
[[nodiscard]] std::unique_lock<std::mutex> take_device_turn();

template <class T>
class Slab {
 public:
  /// Uninitialised.
  Slab(Device& device, Index rows, Index columns)
      : rows_(rows), columns_(columns), memory_(device, sizeof(T) * (columns + 1) * padded(rows)) {}

  /// [columns + 1, padded rows]: the columns, and then the weights.
  Lines<T> lines() const { return {memory_.as<T>(), columns_ + 1, padded(rows_)}; }
  Block block() const { return {lines(), rows_}; }

 private:
  Index rows_;
  Index columns_;
  DeviceBuffer memory_;
};

/// Assembles a slab on the host, so that it is uploaded in one piece.
template <class T>
class SlabBuilder {
 public:
  SlabBuilder(Index rows, Index columns);

  /// Rows with gaps get no weight, since a device cannot fill those in. Threads may place
  /// different blocks at once.
  void place(const Block& block, Index first_row);
  /// Call this after all blocks are placed.
  std::unique_ptr<Slab<T>> send(Device& device) const;

 private:
  Index rows_;
  Buffer memory_;
  Lines<T> lines_;
};

}  // namespace polyad::mixture
