// How a kernel is launched on the emulated device. cuda/launch.hpp includes this without nvcc.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "backend/cuda/instances.hpp"

#define POLYAD_INSTANCE emulated

namespace polyad::emulated {

inline constexpr int threads_per_block = 256;

/// Where the host keeps an element of the device. These throw if the running body may not touch it.
const void* check_read(const void* address, std::size_t bytes);
void* check_write(void* address, std::size_t bytes);

/// Calls call(body, i) for each i, in a shuffled order. `captures` is searched for host pointers.
void run_shuffled(Index count, void (*call)(const void* body, Index i), const void* body,
                  std::span<const std::byte> captures);

template <class Body>
void run_body(Index count, Body body) {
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

template <class Body>
void launch(Index count, const Body& body) {
  if (count <= 0) return;
  device().begin_launch();
  run_body(count, body);
}

template <class Program>
void launch_in_turn(const Program& program) {
  program.for_each([](int count, const auto& body) { run_body(count, body); });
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

/// Who has touched the elements of one block's shared memory. These throw on a race, and on a read
/// of what was never written.
class SharedHistory {
 public:
  /// Calls phase(thread) for each thread, in a shuffled order.
  void run_phase(void (*call)(const void* phase, int thread), const void* phase);
  void read(int element);
  void write(int element);

 private:
  struct Touch {
    int phase = 0;
    int thread = 0;  ///< -1 for several.
  };
  static void check_bounds(int element);
  bool is_other_thread(Touch touch) const {
    return touch.phase == now_.phase && touch.thread != now_.thread;
  }

  Touch now_;
  std::array<Touch, threads_per_block> writes_, reads_;
};

template <class Shared>
class SharedArray {
 public:
  explicit SharedArray(SharedHistory& history) : history_(history) {}

  struct Element {
    const SharedArray& array;
    int index;

    operator Shared() && {
      array.history_.read(index);
      return array.values_[index];
    }
    void operator=(const Shared& value) && {  // NOLINT(misc-unconventional-assign-operator)
      array.history_.write(index);
      array.values_[index] = value;
    }
  };
  Element operator[](int index) const { return {*this, index}; }

 private:
  SharedHistory& history_;
  mutable std::array<Shared, threads_per_block> values_;
};

template <class Shared>
struct Block {
  Index number;
  SharedHistory& history;
  SharedArray<Shared> shared{history};

  template <class Phase>
  void each_thread(const Phase& phase) const {
    history.run_phase(
        [](const void* erased, int thread) { (*static_cast<const Phase*>(erased))(thread); },
        &phase);
  }
};

// To the checks of the device's memory, a block is one thread. So they find races between blocks,
// and SharedHistory finds those within one.
template <class Shared, class Body>
void launch_blocks(Index count, const Body& body) {
  launch(count, [body](Index number) {
    SharedHistory history;
    body(Block<Shared>{number, history});
  });
}

}  // namespace polyad::emulated
