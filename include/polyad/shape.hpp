// The element type and the extents of a tensor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#pragma GCC visibility push(default)
namespace polyad {

/// Arithmetic works on f32 and f64. i32 holds indices and class labels.
enum class DType { f32, f64, i32 };

std::size_t byte_size(DType dtype);
std::string to_string(DType dtype);

/// A list of extents, stored in place so that making one never allocates.
class Shape {
 public:
  static constexpr int max_rank = 12;

  Shape() = default;  ///< A scalar.
  Shape(std::initializer_list<std::int64_t> extents);
  explicit Shape(std::span<const std::int64_t> extents);

  int rank() const { return rank_; }
  /// The product of the extents. Throws if one is negative, or if the product overflows.
  std::int64_t size() const;

  /// A negative axis counts from the end. Throws if there is no such axis.
  std::int64_t operator[](int axis) const;
  std::int64_t& operator[](int axis);
  void push_back(std::int64_t extent);

  const std::int64_t* begin() const { return extents_.data(); }
  const std::int64_t* end() const { return extents_.data() + rank_; }
  bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, max_rank> extents_{};
  int rank_ = 0;
};

/// For example "[128, 32, 32, 3]".
std::string to_string(const Shape& shape);

}  // namespace polyad
#pragma GCC visibility pop

// As a range, a Shape is as long as its rank. Without this, a span over it would take size().
template <>
inline constexpr bool std::ranges::disable_sized_range<polyad::Shape> = true;
