// A tensor's values, shared with its reshaped and detached aliases.
//
// They have a copy on the host and a copy on a device. Each is made when it is first asked for, and
// brought up to date from the other. So no tensor belongs to a device, and none is moved by hand.
//
// A transpose is likewise made only when it is first asked for. A product never asks, since it can
// read the original.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "backend/descriptors.hpp"

namespace polyad {
class Device;
class SyncBatchNorm;
}  // namespace polyad

namespace polyad::detail {

/// A stack of matrices.
struct Matrices {
  DType dtype;
  Index count;
  Index rows;
  Index columns;

  bool operator==(const Matrices&) const = default;
};

/// Several threads may read at once. In every call, a null device is the host.
class Storage {
 public:
  explicit Storage(std::size_t bytes);
  /// Values that stay where they are. They must outlive this, and nothing may write to them.
  Storage(const void* borrowed, std::size_t bytes);
  /// These matrices, whose transposes `source` holds now.
  Storage(const Matrices& matrices, const std::shared_ptr<Storage>& source);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// The values on that device, copied there if need be. A new storage is only allocated there.
  void* read(Device* device) { return device == nullptr && is_on_host() ? host_ : fetch(device); }
  /// The same, for changing them, which puts the other copy out of date.
  void* write(Device* device);
  bool is_on_host() const { return (current_.load(std::memory_order_acquire) & on_host) != 0; }
  /// If the values are these matrices and have yet to be made, their transposes. Otherwise null.
  /// Writes to those then wait until end_loan() is called on them.
  std::shared_ptr<Storage> borrow_transposes(const Matrices& matrices) const;
  void end_loan() { loans_.fetch_sub(1, std::memory_order_release); }

  std::uint64_t version = 0;  ///< Counts writes, so that Saved can tell.
  bool is_exposed = false;    ///< Whether the program may hold a span through which it can write.
  /// If set, the values are indices below this, and a check need not fetch them from a device.
  std::int64_t index_bound = INT64_MAX;
  /// Null except in a network that several ranks are training. See ops/network/sync_batch_norm.hpp.
  const SyncBatchNorm* sync_batch_norm = nullptr;

 private:
  static constexpr int on_host = 1;
  static constexpr int on_device = 2;

  // What transposes are to be made from. Before the original is changed, this gets a copy.
  using Snapshot = std::shared_ptr<Storage>;

  void* fetch(Device* device);
  void* update(Device* device);
  void preserve_snapshot(Device* device);
  void update_host();
  void update_device(Device& device);

  std::size_t bytes_;
  bool owns_host_ = true;
  void* host_ = nullptr;
  void* memory_ = nullptr;
  Device* device_ = nullptr;      ///< The owner of memory_.
  std::atomic<int> current_ = 0;  ///< Which copies are up to date: on_host, on_device or both.
  std::atomic<int> loans_ = 0;
  Matrices matrices_{};
  std::shared_ptr<Snapshot> source_;  ///< Set while the values have yet to be made.
  std::weak_ptr<Snapshot> snapshot_;
};

}  // namespace polyad::detail
