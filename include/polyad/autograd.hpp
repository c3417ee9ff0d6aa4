// Defining an op with its own gradient. Every built-in op is written this way:
//
//   Tensor cube(const Tensor& x) {
//     Tensor y = pow(x.detach(), 3);
//     return record("cube", y, {x}, [x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
//       inputs.add(0, 3 * square(*x) * grad);
//     });
//   }
//
// check_gradients() in inspect.hpp tests such an op.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

namespace detail {
struct Node;
}

/// A tensor kept for the backward pass. Reading it throws if its values have changed since.
class Saved {
 public:
  Saved() = default;
  explicit Saved(const Tensor& x);
  const Tensor& operator*() const;
  const Tensor* operator->() const { return &**this; }

 private:
  Tensor values_;
  std::uint64_t version_ = 0;
};

/// Receives the gradients of an op's inputs, numbered as they were given to record().
class InputGradients {
 public:
  explicit InputGradients(detail::Node& node) : node_(&node) {}
  /// False if nothing needs this input's gradient, so that computing it can be skipped.
  bool wanted(std::size_t input) const;
  /// The gradient must have the input's shape and dtype. An unwanted one is dropped.
  void add(std::size_t input, Tensor gradient);

 private:
  detail::Node* node_;
};

namespace detail {

/// A type-erased gradient closure. Unlike std::function, it lives in the memory pool.
struct Backward {
  virtual ~Backward() = default;
  virtual void run(const Tensor& grad, InputGradients& inputs) = 0;
  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory) noexcept;
};

/// Shows the result to the profiler and the NaN check, if they are on.
void announce(const char* name, const Tensor& result, std::span<const Tensor> inputs);
bool needs_record(std::span<const Tensor> inputs);
Tensor attach(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              std::unique_ptr<Backward> backward);

}  // namespace detail

/// Returns `result` as the output of op `name` (a string literal). Each backward pass calls
/// `backward` once, with the gradient of the result; to_dot() runs such a pass too. Inputs may be
/// undefined.
template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              Closure backward) {
  struct Holder final : detail::Backward {
    explicit Holder(Closure&& source) : closure(std::move(source)) {}
    void run(const Tensor& grad, InputGradients& gradients) override { closure(grad, gradients); }
    Closure closure;
  };
  detail::announce(name, result, inputs);
  if (!detail::needs_record(inputs)) return result;
  return detail::attach(name, result, inputs, std::make_unique<Holder>(std::move(backward)));
}

template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record(const char* name, const Tensor& result, std::initializer_list<Tensor> inputs,
              Closure backward) {
  return record(name, result, std::span(inputs.begin(), inputs.size()), std::move(backward));
}

}  // namespace polyad
#pragma GCC visibility pop
