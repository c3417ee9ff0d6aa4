// A backward pass that leaves the graph and its gradients as they were.
#pragma once

#include <functional>

#include "autograd/graph.hpp"

namespace polyad {

/// Calls visit(node, gradient) for each node behind `result`, users before their inputs, given
/// the gradient of `result`. A gradient is undefined where none arrived. `tool` starts messages.
void run_trial_pass(const char* tool, const Tensor& result, const Tensor& gradient,
                    const std::function<void(const detail::Node&, const Tensor&)>& visit);

}  // namespace polyad
