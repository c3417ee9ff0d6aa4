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

#include <cstdint>
#include <type_traits>

#include "backend/device.hpp"
#include "core/host_device.hpp"

// Each of these defines POLYAD_INSTANCE, and in that namespace:
//   Index scratch_limit;                           The most scratch bytes a kernel should use.
//   void launch(Index count, const Body& body);    Queues body(i) for each i in [0, count).
//   element_at(T* address)                         What DeviceArray's [] gives.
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

/// Room on the device for `count` elements, until the end of the scope.
template <class T>
class Scratch : DeviceBuffer {
 public:
  explicit Scratch(Index count) : DeviceBuffer(device(), sizeof(T) * count) {}
  T* data() const { return as<T>(); }
};

/// The indices of an element in an array [outer, length, inner].
struct Place {
  Index outer;
  Index position;
  Index inner;
};

POLYAD_HOST_DEVICE inline Place place_in(Index length, Index inner, Index i) {
  const Index row = i / inner;
  const Index outer = row / length;
  return {outer, row - outer * length, i - row * inner};
}

POLYAD_HOST_DEVICE constexpr Index divide_up(Index count, Index unit) {
  return (count + unit - 1) / unit;
}

}  // namespace polyad::POLYAD_INSTANCE
