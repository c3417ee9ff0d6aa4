// The types of an op's axis arguments. A plain int or bool would also accept a slip such as
// `softmax(x, 0.5)`, or `mean(x, 1, 2)` for `mean(x, {1, 2})`. With these, neither compiles.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "polyad/shape.hpp"

#pragma GCC visibility push(default)
namespace polyad {

namespace detail {
template <class T>
concept WholeNumber =
    std::convertible_to<T, int> && !std::floating_point<T> && !std::same_as<T, bool>;
}

/// One axis.
class AxisIndex {
 public:
  AxisIndex(detail::WholeNumber auto axis) : axis_(static_cast<int>(axis)) {}
  operator int() const { return axis_; }

 private:
  int axis_;
};

/// One axis, or a list such as `{1, 2}`.
class Axes {
 public:
  Axes(detail::WholeNumber auto axis) { axes_.push_back(static_cast<int>(axis)); }
  Axes(std::initializer_list<int> axes) {
    for (const int axis : axes) axes_.push_back(axis);
  }
  Axes(const std::vector<int>& axes) {
    for (const int axis : axes) axes_.push_back(axis);
  }

  const std::int64_t* begin() const { return axes_.begin(); }
  const std::int64_t* end() const { return axes_.end(); }

 private:
  Shape axes_;
};

/// `true` leaves an extent of 1 in the place of each axis that is reduced.
class KeepAxis {
 public:
  KeepAxis(std::same_as<bool> auto keep) : keep_(keep) {}
  operator bool() const { return keep_; }

 private:
  bool keep_;
};

}  // namespace polyad
#pragma GCC visibility pop
