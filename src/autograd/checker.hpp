// Where the NaN check sees the values that the engine makes.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include "autograd/graph.hpp"

namespace polyad {

/// Each method throws if it finds a value that the check forbids.
class Checker {
 public:
  virtual void check_result(const char* op, const Tensor& result,
                            std::span<const Tensor> inputs) const = 0;
  /// `part` is what the node gave its input, and `total` is that input's gradient so far.
  virtual void check_gradient(const detail::Node& node, std::size_t input, const Tensor& part,
                              const Tensor& total) const = 0;
  virtual void check_update(std::size_t index, const Tensor& parameter,
                            const Tensor& gradient) const = 0;
  /// For work that does not go through ops.
  virtual void check_number(const char* source, const char* name, double value) const = 0;

 protected:
  ~Checker() = default;
};

/// Null unless a NaN check is on. A checker is never destroyed.
extern constinit std::atomic<const Checker*> active_checker;

}  // namespace polyad
