// Defining an op with its own gradient. Every built-in op is written this way:
//
//   Tensor cube(const Tensor& x) {
//     Tensor y = pow(x.detach(), 3);
//     return record("cube", y, {x}, [x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
//       inputs.add(0, 3 * square(*x) * grad);
//     });
//   }
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "polyad/tensor.hpp"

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

bool needs_record(std::span<const Tensor> inputs);
Tensor attach(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              std::unique_ptr<Backward> backward);

}  // namespace detail

/// Returns `result` as the output of op `name` (a string literal). During backward(), `backward`
/// is called once, with the gradient of the result. Inputs may be undefined.
template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              Closure backward) {
  struct Holder final : detail::Backward {
    explicit Holder(Closure&& source) : closure(std::move(source)) {}
    void run(const Tensor& grad, InputGradients& gradients) override { closure(grad, gradients); }
    Closure closure;
  };
  if (!detail::needs_record(inputs)) return result;
  return detail::attach(name, result, inputs, std::make_unique<Holder>(std::move(backward)));
}

template <std::invocable<const Tensor&, InputGradients&> Closure>
Tensor record(const char* name, const Tensor& result, std::initializer_list<Tensor> inputs,
              Closure backward) {
  return record(name, result, std::span(inputs.begin(), inputs.size()), std::move(backward));
}

/// Compares the gradients of `function` with central differences, for every element of every f64
/// input (i32 inputs are passed through). The function may return any shape, and must give the
/// same result each time. Returns the largest error, relative to the largest gradient or to 1.
double gradient_error(const std::function<Tensor(const std::vector<Tensor>&)>& function,
                      const std::vector<Tensor>& inputs, double step = 1e-6);

}  // namespace polyad
