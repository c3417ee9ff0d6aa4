// The tape. Each node stands for one tensor that requires a gradient.
//
// Nodes point at the nodes of their inputs, not at the input tensors, so an intermediate result
// lives only as long as the program or a Saved holds it.
#pragma once

#include <cstdint>
#include <memory>

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "polyad/autograd.hpp"

namespace polyad::detail {

struct Node {
  const char* op = nullptr;  ///< Null for a leaf.
  std::uint64_t serial = 0;  ///< Rises with creation, so a node's inputs have lower ones.
  Shape shape;
  DType dtype = DType::f32;
  PoolVector<std::shared_ptr<Node>> inputs;  ///< Null where no gradient is wanted.
  std::unique_ptr<Backward> backward;        ///< Null for a leaf, and once it has run.
  Tensor gradient;                           ///< The sum of what has arrived so far.
  OpCall call;  ///< For the profiler: the outermost op, which may have made other nodes too.
  Node* next_to_destroy = nullptr;

  bool is_leaf() const { return op == nullptr; }
  const char* caller() const { return call.name != nullptr ? call.name : op; }
};

/// A leaf for a tensor like `x`. Destroying a long chain of nodes does not recurse.
std::shared_ptr<Node> make_node(const Tensor& x);

/// Runs the node's closure, which adds to the gradients of the node's inputs.
void pass_back(Node& node, Backward& backward, const Tensor& gradient);

}  // namespace polyad::detail
