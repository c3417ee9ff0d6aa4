#include "autograd/storage.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "backend/backend.hpp"
#include "backend/device.hpp"
#include "core/pool.hpp"

namespace polyad::detail {
namespace {

// One lock serves all tensors, since their transfers share one stream anyway.
constinit std::mutex transfer_mutex;

const Backend& backend_of(const Device* device) {
  return device != nullptr ? device->backend() : host_backend();
}

}  // namespace

Storage::Storage(std::size_t bytes) : bytes_(bytes) {
  if (current_device() != nullptr) return;
  host_ = pool_allocate(bytes);
  current_.store(on_host, std::memory_order_relaxed);
}

Storage::Storage(const void* borrowed, std::size_t bytes)
    : bytes_(bytes), owns_host_(false), host_(const_cast<void*>(borrowed)), current_(on_host) {}

Storage::Storage(const Matrices& matrices, const std::shared_ptr<Storage>& source)
    : bytes_(source->bytes_), matrices_(matrices) {
  const std::lock_guard lock(transfer_mutex);
  source_ = source->snapshot_.lock();
  if (source_ == nullptr)
    source->snapshot_ = source_ = std::allocate_shared<Snapshot>(PoolAllocator<Snapshot>(), source);
}

Storage::~Storage() {
  if (owns_host_) pool_free(host_);
  if (device_ != nullptr) device_->free(memory_);
}

void* Storage::write(Device* device) {
  void* const values = read(device);
  if (!snapshot_.expired()) preserve_snapshot(device);
  while (loans_.load(std::memory_order_acquire) > 0) std::this_thread::yield();
  current_.store(device != nullptr ? on_device : on_host, std::memory_order_release);
  index_bound = INT64_MAX;
  return values;
}

std::shared_ptr<Storage> Storage::borrow_transposes(const Matrices& matrices) const {
  if (current_.load(std::memory_order_acquire) != 0) return nullptr;
  const std::lock_guard lock(transfer_mutex);
  if (source_ == nullptr || matrices != matrices_) return nullptr;
  ++(*source_)->loans_;
  return *source_;
}

void Storage::preserve_snapshot(Device* device) {
  const auto copy = std::allocate_shared<Storage>(PoolAllocator<Storage>(), bytes_);
  backend_of(device).convert(DType::i32, DType::i32, static_cast<Index>(bytes_ / 4), read(device),
                             copy->write(device));
  const std::lock_guard lock(transfer_mutex);
  if (const auto snapshot = std::exchange(snapshot_, {}).lock()) *snapshot = copy;
}

void* Storage::fetch(Device* device) {
  const std::lock_guard lock(transfer_mutex);
  return update(device);
}

void* Storage::update(Device* device) {
  device == nullptr ? update_host() : update_device(*device);
  void* const values = device == nullptr ? host_ : memory_;
  if (source_ != nullptr) {
    const auto [dtype, count, rows, columns] = matrices_;
    Walk walk;
    walk.add_loop(count, rows * columns, rows * columns);
    walk.add_loop(rows, 1, columns);
    walk.add_loop(columns, rows, 1);
    backend_of(device).copy(dtype, walk, (*source_)->update(device), values);
    source_ = nullptr;
  }
  current_ |= device == nullptr ? on_host : on_device;
  return values;
}

void Storage::update_host() {
  if (host_ == nullptr) host_ = pool_allocate(bytes_);
  if (current_ == on_device) device_->download(memory_, bytes_, host_);
}

void Storage::update_device(Device& device) {
  if (device_ != nullptr && device_ != &device) {
    update_host();
    current_ = on_host;
    std::exchange(device_, nullptr)->free(memory_);
  }
  if (device_ == nullptr) {
    memory_ = device.allocate(bytes_);
    device_ = &device;
  }
  if (current_ == on_host) device.upload(host_, bytes_, memory_);
}

}  // namespace polyad::detail
