// The backward pass: reverse-mode differentiation over the tape. backward_pass() is the algorithm.
//
// Each node holds the gradient of the loss with respect to its tensor. Running the node's closure
// applies the chain rule to that, and adds the results to the gradients of the node's inputs.
#include <queue>
#include <utility>

#include "autograd/checker.hpp"
#include "autograd/graph.hpp"
#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::Node;
using detail::TensorAccess;
using NodePointer = std::shared_ptr<Node>;

// This pass adds up each gradient in its own node, where a leaf's then stays.
class SumsInNodes final : public detail::GradientSums {
 public:
  Tensor* sum_of(Node& node) override { return &node.gradient; }
  void add(const Node& /*source*/, Tensor& sum, Tensor gradient) override {
    detail::accumulate(sum, std::move(gradient));
  }
  bool is_recorded() const override { return false; }
};

// Users may write to a leaf's gradient, so it must share its memory with nothing else.
void unshare_if_leaf(const NodePointer& node) {
  if (node == nullptr || !node->is_leaf() || !node->gradient.defined()) return;
  if (!is_sole_owner(node->gradient)) node->gradient = node->gradient.clone();
}

// The nodes that have yet to run, newest first. Every user of a tensor is newer than that tensor,
// so by a node's turn its gradient is complete. A node is pushed once for each of its users,
// and pop() removes all those copies.
class Frontier {
 public:
  Frontier() = default;
  Frontier(const Frontier&) = delete;
  Frontier& operator=(const Frontier&) = delete;
  // After an exception, the inner nodes' partial sums must not leak into a later pass.
  ~Frontier() {
    while (!empty()) pop()->gradient = {};
  }

  bool empty() const { return queue_.empty(); }
  /// Whether the next node comes from this call of an op.
  bool continues(const OpCall& call) const {
    return call.name != nullptr && !empty() && queue_.top()->call.number == call.number;
  }
  void push(NodePointer node) {
    if (node != nullptr && !node->is_leaf()) queue_.push(std::move(node));
  }
  NodePointer pop() {
    NodePointer node = queue_.top();
    while (!empty() && queue_.top() == node) queue_.pop();
    return node;
  }

 private:
  struct IsOlder {
    bool operator()(const NodePointer& a, const NodePointer& b) const {
      return a->serial < b->serial;
    }
  };
  std::priority_queue<NodePointer, PoolVector<NodePointer>, IsOlder> queue_;
};

// Applies the chain rule at one node, queues its inputs, and frees what the node had saved.
void run(Node& node, Frontier& frontier) {
  Tensor gradient = std::exchange(node.gradient, {});
  if (!gradient.defined()) return;  // Its users gave it nothing, so it may serve another pass.
  const auto backward = std::move(node.backward);
  require(
      backward != nullptr, "backward: the graph behind this ", node.op,
      " was freed by an earlier backward(). Add the losses up and call backward() once, or "
      "detach() what one step hands to the next. To update a parameter, write "
      "w.assign(w - rate * w.grad()) and w.clear_grad(), since w = ... makes it an op's result");
  for (const NodePointer& input : node.inputs) frontier.push(input);
  if (node.retains) detail::accumulate(node.retained, gradient.clone());
  SumsInNodes sums;
  pass_back(node, *backward, gradient, sums);
  gradient = {};
  for (const NodePointer& input : node.inputs) unshare_if_leaf(input);
  node.inputs.clear();
}

// An op that is made of others has several nodes, which the profiler sees as one piece of work.
void run_next_op(Frontier& frontier) {
  const NodePointer last = frontier.pop();
  const WorkScope scope(Work::backward, last->caller());
  report_shape(last->shape);
  run(*last, frontier);
  while (frontier.continues(last->call)) run(*frontier.pop(), frontier);
}

// Gives the root its gradient, and then runs every node that it depends on, newest first.
void backward_pass(const NodePointer& root, const Tensor& gradient) {
  const NoGrad no_grad;  // The closures run ops, which must not be recorded in turn.
  Frontier frontier;
  frontier.push(root);
  detail::accumulate(root->gradient, gradient);
  unshare_if_leaf(root);
  while (!frontier.empty()) run_next_op(frontier);
}

}  // namespace

// A tensor that is used several times gets the sum of the gradients from all its uses.
void detail::accumulate(Tensor& sum, Tensor gradient) {
  if (!sum.defined()) {
    sum = gradient.requires_grad() ? gradient.detach() : std::move(gradient);
    return;
  }
  Walk walk;
  walk.add_loop(gradient.size(), 1, 1);
  const Tensor total = overwritable(sum);
  backend().map(sum.dtype(), Binary::add, walk, raw(sum), raw(gradient), raw(total));
  count_flops(gradient.size());
  sum = total;
}

Tensor detail::checked_seed(const char* caller, const Tensor& result, const Tensor& gradient) {
  if (!gradient.defined()) {
    require(result.size() == 1, caller, ": the tensor has shape ", result.shape(),
            ", not one element. Reduce it with sum or mean, or pass a gradient");
    return ones(result.shape(), result.dtype());
  }
  require(gradient.shape() == result.shape() && gradient.dtype() == result.dtype(), caller,
          ": the tensor is ", result.dtype(), " ", result.shape(), ", but the gradient is ",
          gradient.dtype(), " ", gradient.shape());
  return gradient;
}

void detail::pass_back(Node& node, Backward& backward, const Tensor& gradient, GradientSums& sums) {
  try {
    InputGradients inputs(node, sums);
    backward.run(gradient, inputs);
  } catch (const InputError& error) {
    reject("backward of ", node.op, ": ", error.what());
  }
}

bool InputGradients::wanted(std::size_t input) const {
  require(input < node_->inputs.size(), "there is no input ", input, ", as the op has ",
          node_->inputs.size());
  return node_->inputs[input] != nullptr && sums_->sum_of(*node_->inputs[input]) != nullptr;
}

void InputGradients::add(std::size_t input, Tensor gradient) {
  if (!wanted(input)) return;
  Node& target = *node_->inputs[input];
  require(gradient.shape() == target.shape && gradient.dtype() == target.dtype, "input ", input,
          " is ", target.dtype, " ", target.shape, ", but its gradient is ", gradient.dtype(), " ",
          gradient.shape());
  Tensor& sum = *sums_->sum_of(target);
  const Checker* const checker = active_checker;
  if (checker == nullptr) return sums_->add(*node_, sum, std::move(gradient));
  sums_->add(*node_, sum, gradient);
  checker->check_gradient(*node_, input, gradient, sum);
}

Tensor InputGradients::take(std::size_t input) {
  if (!wanted(input) || sums_->is_recorded()) return {};
  Tensor& sum = *sums_->sum_of(*node_->inputs[input]);
  return sum.defined() && is_sole_owner(sum) ? std::exchange(sum, {}) : Tensor();
}

void Tensor::backward() const { backward(detail::checked_seed("backward", *this, {})); }

void Tensor::backward(const Tensor& gradient) const {
  const NodePointer root = TensorAccess::state(*this).node;
  require(root != nullptr,
          "backward: this tensor depends on nothing that requires a gradient. What is computed "
          "within a NoGrad requires none, so update a parameter with assign(), not with =");
  TensorAccess::state(gradient);  // An undefined one is a slip here, and does not stand for 1.
  backward_pass(root, detail::checked_seed("backward", *this, gradient).detach());
}

Tensor Tensor::set_requires_grad(bool required) {
  require(!required || dtype() != DType::i32, "set_requires_grad: an i32 tensor has no gradient");
  NodePointer& node = TensorAccess::state(*this).node;
  if (!required) {
    node = nullptr;
  } else if (node == nullptr) {
    node = detail::make_node(*this);
  } else {
    retain_grad();
  }
  return *this;
}

Tensor Tensor::retain_grad() const {
  require(requires_grad(), "retain_grad: this tensor depends on nothing that requires a gradient");
  state_->node->retains = true;
  return *this;
}

bool is_leaf(const Tensor& x) {
  return x.requires_grad() && TensorAccess::state(x).node->is_leaf();
}

bool Tensor::requires_grad() const { return defined() && state_->node != nullptr; }

Tensor Tensor::grad() const {
  if (!requires_grad()) {
    return TensorAccess::missing(
        "it is the grad() of a tensor that requires no gradient. Call set_requires_grad() on that "
        "before it is used, and update it with assign(), not with =");
  }
  const Node& node = *state_->node;
  if (!node.is_leaf() && !node.retains) {
    return TensorAccess::missing(
        "it is the grad() of an op's result, and only leaves keep theirs. To update a parameter, "
        "write w.assign(w - rate * w.grad()) and w.clear_grad(), since w = ... makes it such a "
        "result. To look at the gradient of a result, call retain_grad() before backward()");
  }
  const Tensor& kept = node.is_leaf() ? node.gradient : node.retained;
  if (kept.defined()) return kept;
  return TensorAccess::missing(
      "it is the grad() of a tensor that backward() has not reached, or whose gradient was cleared "
      "since, as an optimizer's step() does");
}

void Tensor::clear_grad() {
  if (requires_grad()) state_->node->gradient = state_->node->retained = {};
}

}  // namespace polyad
