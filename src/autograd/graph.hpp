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

class Storage;

struct Node {
  const char* op = nullptr;  ///< Null for a leaf.
  std::uint64_t serial = 0;  ///< Rises with creation, so a node's inputs have lower ones.
  Shape shape;
  DType dtype = DType::f32;
  PoolVector<std::shared_ptr<Node>> inputs;  ///< Null where no gradient is wanted.
  std::unique_ptr<Backward> backward;        ///< Null for a leaf, and once it has run.
  Tensor gradient;                           ///< The sum of what has arrived so far.
  Tensor retained;                           ///< What retain_grad() has kept, over all passes.
  bool retains = false;
  bool is_differentiable = false;   ///< Whether the closure can be recorded in turn.
  const Storage* values = nullptr;  ///< Identifies the op's result among what it saved. Never read.
  OpCall call;  ///< For the profiler: the outermost op, which may have made other nodes too.
  Node* next_to_destroy = nullptr;

  bool is_leaf() const { return op == nullptr; }
  const char* caller() const { return call.name != nullptr ? call.name : op; }
};

/// A leaf for a tensor like `x`. Destroying a long chain of nodes does not recurse.
std::shared_ptr<Node> make_node(const Tensor& x);

/// Where a backward pass adds up the gradients.
class GradientSums {
 public:
  /// What has arrived at a node so far. Null if this pass does not need the node's gradient.
  virtual Tensor* sum_of(Node& node) = 0;
  /// Adds what the closure of `source` has computed.
  virtual void add(const Node& source, Tensor& sum, Tensor gradient) = 0;
  virtual bool is_recorded() const = 0;

 protected:
  ~GradientSums() = default;
};

/// sum += gradient, outside any graph. An undefined sum is zero.
void accumulate(Tensor& sum, Tensor gradient);

/// The gradient that a pass from `result` starts with: the given one, or else 1.
Tensor checked_seed(const char* caller, const Tensor& result, const Tensor& gradient);

/// Runs the node's closure, which adds to the gradients of the node's inputs.
void pass_back(Node& node, Backward& backward, const Tensor& gradient, GradientSums& sums);

/// An op saves its result before that has a node, and holding its own node would keep both alive
/// for ever. So while a closure runs, one of these puts the saved result back in the graph.
class RunningNode {
 public:
  explicit RunningNode(std::shared_ptr<Node> node);
  ~RunningNode();
  RunningNode(const RunningNode&) = delete;
  RunningNode& operator=(const RunningNode&) = delete;

  /// `saved`, with this node if it is the node's result.
  const Tensor& linked(const Tensor& saved) const;

 private:
  std::shared_ptr<Node> node_;
  mutable Tensor result_;
  const RunningNode* outer_;
};

}  // namespace polyad::detail
