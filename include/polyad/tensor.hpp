// The tensor, and the ways to make one.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "polyad/error.hpp"
#include "polyad/random.hpp"
#include "polyad/shape.hpp"

#pragma GCC visibility push(default)
namespace polyad {

template <class T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t>;

template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, float>    ? DType::f32
                                  : std::is_same_v<T, double> ? DType::f64
                                                              : DType::i32;

namespace detail {
struct TensorState;
struct [[gnu::visibility("hidden")]] TensorAccess;
}  // namespace detail

/// A contiguous, row-major array that remembers how it was computed. A Tensor is a handle: copies
/// share the values and the gradient. Ops return new tensors and never change their inputs.
class Tensor {
 public:
  Tensor() = default;  ///< Undefined: stands for "no tensor", such as a missing bias.
  // Out of line, because inlining the reference counts would swell every op.
  ~Tensor();
  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept = default;
  Tensor& operator=(const Tensor& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;

  bool defined() const { return state_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  int rank() const { return shape().rank(); }
  std::int64_t size() const;

  /// The elements in row-major order. T must match dtype(). The span is valid only while a handle
  /// lives, so name a temporary before looping over its values.
  template <Element T>
  std::span<const T> values() const {
    return {static_cast<const T*>(read(dtype_of<T>)), static_cast<std::size_t>(size())};
  }
  /// The same, for writing. backward() refuses a graph that saved the values before this call, so
  /// call it again for each change, rather than keeping the span.
  template <Element T>
  std::span<T> mutable_values() {
    return {static_cast<T*>(write(dtype_of<T>)), static_cast<std::size_t>(size())};
  }
  /// Overwrites the values, as mutable_values() would, with those of a tensor of the same shape.
  void assign(const Tensor& source);

  double item() const;  ///< The only element.
  double at(std::initializer_list<std::int64_t> index) const;
  std::vector<double> to_vector() const;

  /// Makes backward() collect this tensor's gradient, or stops that. Returns this tensor. The
  /// result of a recorded op stays in its graph, as with retain_grad(): for a new leaf, detach() it
  /// first.
  Tensor set_requires_grad(bool required = true);
  bool requires_grad() const;
  /// Makes backward() keep the gradient of an op's result, as well as pass it on. Returns this.
  Tensor retain_grad() const;
  /// Adds d(this)/d(leaf) to the gradient of every leaf, and frees the graph. Needs one element.
  /// If it throws, some leaves may already have received their part.
  void backward() const;
  /// The same for any shape, given the gradient of the final result with respect to this tensor.
  void backward(const Tensor& gradient) const;
  /// A leaf's gradient, or a retained one. Undefined until backward() has reached it.
  Tensor grad() const;
  void clear_grad();

  Tensor detach() const;  ///< Shares the values, outside any graph.
  Tensor clone() const;   ///< Copies the values, outside any graph.

 private:
  friend struct detail::TensorAccess;
  const void* read(DType expected) const;
  void* write(DType expected);

  std::shared_ptr<detail::TensorState> state_;
};

using NamedTensors = std::map<std::string, Tensor>;

/// While one lives, this thread's ops record no graph.
class NoGrad {
 public:
  [[nodiscard]] NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  bool was_recording_;
};

Tensor empty(const Shape& shape, DType dtype = DType::f32);  ///< The values are unspecified.
Tensor full(const Shape& shape, double value, DType dtype = DType::f32);
Tensor zeros(const Shape& shape, DType dtype = DType::f32);
Tensor ones(const Shape& shape, DType dtype = DType::f32);
Tensor eye(std::int64_t size, DType dtype = DType::f32);
Tensor arange(std::int64_t count, DType dtype = DType::f32);  ///< 0, 1, ..., count - 1.

/// For example `tensor({2, 2}, {1, 2, 3, 4})`.
Tensor tensor(const Shape& shape, std::initializer_list<double> values, DType dtype = DType::f32);
/// These copy the values, and keep their type.
Tensor tensor(const Shape& shape, std::span<const float> values);
Tensor tensor(const Shape& shape, std::span<const double> values);
Tensor tensor(const Shape& shape, std::span<const std::int32_t> values);

Tensor rand(const Shape& shape, Rng& rng, DType dtype = DType::f32);   ///< Uniform on [0, 1).
Tensor randn(const Shape& shape, Rng& rng, DType dtype = DType::f32);  ///< Standard normal.
Tensor randn_like(const Tensor& other, Rng& rng);
/// The i32 numbers below `count` in a random order, for gather().
Tensor randperm(std::int64_t count, Rng& rng);

/// Nested rows, then the dtype, the shape and the op that made it. A large tensor has the middle of
/// its long axes left out.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);
std::ostream& operator<<(std::ostream& stream, DType dtype);

}  // namespace polyad
#pragma GCC visibility pop
