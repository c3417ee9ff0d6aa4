// How a kernel is launched on the emulated device. cuda/launch.hpp includes this without nvcc.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "backend/cuda/instances.hpp"

#define POLYAD_INSTANCE emulated

namespace polyad::emulated {

/// Small, so that small tests need several blocks.
inline constexpr Index scratch_limit = Index{64} << 10;

/// Where the host keeps an element of the device. These throw if the running body may not touch it.
const void* check_read(const void* address, std::size_t bytes);
void* check_write(void* address, std::size_t bytes);

/// Calls call(body, i) for each i, in a shuffled order. `captures` is searched for host pointers.
void run_shuffled(Index count, void (*call)(const void* body, Index i), const void* body,
                  std::span<const std::byte> captures);

template <class Body>
void launch(Index count, Body body) {
  static_assert(std::is_trivially_copyable_v<Body>, "a body reaches the GPU as plain bytes");
  static_assert(sizeof(Body) + sizeof(Index) <= 4096, "a kernel's arguments are limited to 4 KiB");
  std::span<const std::byte> captures;
#if __has_builtin(__builtin_clear_padding)
  // Padding could hold a stale pointer, so the search is skipped where it cannot be cleared.
  __builtin_clear_padding(&body);
  if (!std::is_empty_v<Body>) captures = std::as_bytes(std::span(&body, 1));
#endif
  run_shuffled(
      count, [](const void* erased, Index i) { (*static_cast<const Body*>(erased))(i); }, &body,
      captures);
}

template <class T>
T element_at(const T* address) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  T value;
  std::memcpy(&value, check_read(address, sizeof(T)), sizeof(T));
  return value;
}

/// Stands for a T&. It works only as a temporary: `auto x = out[i]` copies the value on a GPU, and
/// must not mean something else here.
template <class T>
class ElementReference {
 public:
  explicit ElementReference(T* address) : address_(address) {}
  ElementReference(const ElementReference&) = delete;

  operator T() && { return load(); }
  // NOLINTBEGIN(misc-unconventional-assign-operator)
  void operator=(T value) && { store(value); }
  void operator=(ElementReference&& other) && noexcept(false) { store(other.load()); }
  // NOLINTEND(misc-unconventional-assign-operator)
  void operator+=(T value) && { store(load() + value); }
  void operator-=(T value) && { store(load() - value); }
  void operator*=(T value) && { store(load() * value); }

 private:
  T load() const { return element_at(static_cast<const T*>(address_)); }
  void store(T value) const { std::memcpy(check_write(address_, sizeof(T)), &value, sizeof(T)); }

  T* address_;
};

template <class T>
ElementReference<T> element_at(T* address) {
  return ElementReference<T>(address);
}

}  // namespace polyad::emulated
