// A backward pass that leaves the graph and all its gradients as they were.
#pragma once

#include <functional>
#include <span>

#include "autograd/graph.hpp"

namespace polyad {

/// Passes `gradient` back from `result`, and shows each node its own gradient, newest first. That
/// is undefined if none arrived. Only nodes on the way to one of the `targets` take part, or all if
/// there is no target. Outside a NoGrad the pass is recorded, and so can be differentiated in turn.
void run_side_pass(const char* caller, const Tensor& result, const Tensor& gradient,
                   std::span<const Tensor> targets,
                   const std::function<void(const detail::Node&, const Tensor&)>& visit);

}  // namespace polyad
