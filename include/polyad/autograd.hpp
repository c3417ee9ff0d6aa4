// Gradients as values, and defining an op with its own gradient. Every built-in op is written this
// way:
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
#include <vector>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// The gradient of y for each of the inputs, which may be leaves or results of ops. It is 0 for an
/// input that y does not depend on, but y must depend on one. Unless y has one element, `gradient`
/// must be given, as for backward(). The graph and every grad() stay as they are.
///
/// Like any op, this is recorded outside a NoGrad. So its results have gradients of their own.
std::vector<Tensor> grad(const Tensor& y, const std::vector<Tensor>& inputs,
                         const Tensor& gradient = {});

namespace detail {
struct Node;
class GradientSums;
}  // namespace detail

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
  InputGradients(detail::Node& node, detail::GradientSums& sums) : node_(&node), sums_(&sums) {}
  /// False if nothing needs this input's gradient, so that computing it can be skipped.
  bool wanted(std::size_t input) const;
  /// The gradient must have the input's shape and dtype. An unwanted one is dropped.
  void add(std::size_t input, Tensor gradient);
  /// Takes out what an input has received so far, so that a gradient which is mostly zeros can be
  /// added to it in place. Give it back with add(). It is undefined if there is nothing to change.
  Tensor take(std::size_t input);

 private:
  detail::Node* node_;
  detail::GradientSums* sums_;
};

namespace detail {

/// A type-erased gradient closure. Unlike std::function, it lives in the memory pool.
struct Backward {
  virtual ~Backward() = default;
  virtual void run(const Tensor& grad, InputGradients& inputs) = 0;
  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory) noexcept;
};

template <class Closure>
std::unique_ptr<Backward> make_backward(Closure closure) {
  struct Holder final : Backward {
    explicit Holder(Closure&& source) : held(std::move(source)) {}
    void run(const Tensor& grad, InputGradients& inputs) override { held(grad, inputs); }
    Closure held;
  };
  return std::make_unique<Holder>(std::move(closure));
}

/// Shows the result to the profiler and the NaN check, if they are on.
void announce(const char* name, const Tensor& result, std::span<const Tensor> inputs);
bool needs_record(std::span<const Tensor> inputs);
Tensor attach(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              std::unique_ptr<Backward> backward, bool is_differentiable);

/// An op's inputs: a braced list, or any contiguous range of tensors.
struct Operands : std::span<const Tensor> {
  using std::span<const Tensor>::span;
  Operands(std::span<const Tensor> tensors) : span(tensors) {}
  Operands(std::initializer_list<Tensor> tensors) : span(tensors.begin(), tensors.size()) {}
};

}  // namespace detail

/// Returns `result` as the output of op `name` (a string literal). Each backward pass calls
/// `backward` once, with the gradient of the result; grad() and to_dot() run such passes too.
/// Inputs may be undefined. Asking for a second derivative of this op throws.
template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record(const char* name, const Tensor& result, detail::Operands inputs, Closure backward) {
  detail::announce(name, result, inputs);
  if (!detail::needs_record(inputs)) return result;
  return detail::attach(name, result, inputs, detail::make_backward(std::move(backward)), false);
}

/// The same for an op with higher derivatives. Its closure must be made of ops alone, and all that
/// it keeps, other than constants, must be the op's Saved inputs and its Saved result.
template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record_differentiable(const char* name, const Tensor& result, detail::Operands inputs,
                             Closure backward) {
  detail::announce(name, result, inputs);
  if (!detail::needs_record(inputs)) return result;
  return detail::attach(name, result, inputs, detail::make_backward(std::move(backward)), true);
}

}  // namespace polyad
#pragma GCC visibility pop
