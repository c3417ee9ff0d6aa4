// How a kernel is written once, for the GPU and for its emulation.
//
// Each file in kernels/ is compiled twice, and puts everything in polyad::POLYAD_INSTANCE: by the
// host's compiler into polyad::emulated, and with CUDA=1 by nvcc into polyad::cuda.
//
//   template <class T>
//   void add_one(Index count, DeviceArray<const T> in, DeviceArray<T> out) {
//     launch(count, [=] POLYAD_KERNEL(Index i) { out[i] = in[i] + 1; });
//   }
//
// The function given to launch() is the kernel's body. Its calls run in any order, and at once.
// - They share no memory but the device's, and none may touch an element that another writes.
// - A body captures by value, and must capture no host pointer.
// - As nvcc demands, it is either a functor, or a lambda that stands directly in a named function
//   that is not private and has no `auto` result.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "backend/device.hpp"
#include "core/host_device.hpp"

// Each of these defines POLYAD_INSTANCE, and in that namespace:
//   void launch(Index count, const Body& body);    Queues body(i) for each i in [0, count).
//   void launch_blocks<Shared>(Index count, const Body& body);    See below.
//   void launch_in_turn(const Program& program);   See kernels/merged.hpp.
//   element_at(T* address)                         What DeviceArray's [] gives.
//
// launch_blocks() queues body(block) for `count` blocks of threads_per_block threads that can work
// together. block.shared is an array of Shared with an element for each thread. The body's only
// work is to call block.each_thread(phase), which runs phase(thread) on all threads and then waits
// for them. Within a phase the rules above hold, and between phases all of a block's threads see
// what the others wrote.
#ifdef __CUDACC__
#include "backend/cuda/launch_cuda.hpp"
#else
#include "backend/emulated/launch_emulated.hpp"
#endif

namespace polyad::POLYAD_INSTANCE {

/// A kernel's only way to memory, which lets the emulation check every access. T has 4 or 8 bytes,
/// and is const for an input. An output's element takes =, +=, -= and *=, and converts to T.
template <class T>
class DeviceArray {
 public:
  using Untyped = std::conditional_t<std::is_const_v<T>, const void, void>;
  POLYAD_HOST_DEVICE DeviceArray(Untyped* memory = nullptr) : data_(static_cast<T*>(memory)) {}

  POLYAD_KERNEL decltype(auto) operator[](Index i) const { return element_at(data_ + i); }
  POLYAD_HOST_DEVICE DeviceArray operator+(Index offset) const { return data_ + offset; }
  POLYAD_HOST_DEVICE bool is_null() const { return data_ == nullptr; }

 private:
  T* data_;
};

template <class T>
using In = DeviceArray<const T>;
template <class T>
using Out = DeviceArray<T>;

/// Room on the device for `count` elements, until the end of the scope.
template <class T>
class Scratch : DeviceBuffer {
 public:
  explicit Scratch(Index count) : DeviceBuffer(device(), sizeof(T) * count) {}
  T* data() const { return as<T>(); }
};

/// A GPU has no instruction for division, and takes dozens for one of 64 bits. Where both numbers
/// fit 31 bits, this multiplies by a reciprocal instead (Granlund and Montgomery 1994).
class Divisor {
 public:
  Divisor() = default;
  Divisor(Index value) : value_(value) {
    if (value < 1 || value > INT32_MAX) return;
    shift_ = static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
    multiplier_ = static_cast<std::uint32_t>((((Index{1} << shift_) - value) << 32) / value + 1);
  }

  POLYAD_HOST_DEVICE Index value() const { return value_; }

  struct Result {
    Index quotient;
    Index remainder;
  };
  POLYAD_HOST_DEVICE Result divide(Index i) const {
    if ((i | value_) > INT32_MAX) return {i / value_, i % value_};
    const auto narrow = static_cast<std::uint32_t>(i);
    const auto high = static_cast<std::uint32_t>(std::uint64_t{narrow} * multiplier_ >> 32);
    const std::uint32_t quotient = (high + narrow) >> shift_;
    return {quotient, narrow - quotient * static_cast<std::uint32_t>(value_)};
  }

 private:
  Index value_ = 1;
  // Side by side, the two could look like a host's pointer to the emulation.
  alignas(8) std::uint32_t shift_ = 0;
  alignas(8) std::uint32_t multiplier_ = 0;
};

/// The indices of an element in an array [outer, length, inner].
struct Place {
  Index outer;
  Index position;
  Index inner;
};

POLYAD_HOST_DEVICE inline Place place_in(const Divisor& length, const Divisor& inner, Index i) {
  const auto [row, column] = inner.divide(i);
  const auto [outer, position] = length.divide(row);
  return {outer, position, column};
}

POLYAD_HOST_DEVICE constexpr Index divide_up(Index count, Index unit) {
  return (count + unit - 1) / unit;
}

}  // namespace polyad::POLYAD_INSTANCE
