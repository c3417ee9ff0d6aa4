// Recording the tape, and tearing it down.
//
// An op calls record(), from polyad/autograd.hpp. If one of its inputs requires a gradient,
// attach() gives the result a node that holds the op's closure and points at the inputs' nodes.
#include "autograd/graph.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "autograd/checker.hpp"
#include "autograd/state.hpp"
#include "polyad/require.hpp"

namespace polyad {

using detail::TensorAccess;

constinit std::atomic<const Checker*> active_checker = nullptr;

namespace {

thread_local bool records = true;
thread_local const detail::RunningNode* running_node = nullptr;

// Another handle to the same values, at this place in the graph.
Tensor with_node(const Tensor& x, std::shared_ptr<detail::Node> node) {
  Tensor result = x.detach();
  TensorAccess::state(result).node = std::move(node);
  return result;
}

// Destroying a node releases its inputs, which lands here again. Those nested calls only queue
// their node, and the outermost call works through the queue.
void destroy_node(detail::Node* node) {
  thread_local detail::Node* queue = nullptr;
  thread_local bool is_draining = false;
  node->next_to_destroy = std::exchange(queue, node);
  if (is_draining) return;
  is_draining = true;
  while (queue != nullptr) {
    detail::Node* const doomed = std::exchange(queue, queue->next_to_destroy);
    doomed->~Node();
    pool_free(doomed);
  }
  is_draining = false;
}

}  // namespace

NoGrad::NoGrad() : was_recording_(std::exchange(records, false)) {}
NoGrad::~NoGrad() { records = was_recording_; }

WithGrad::WithGrad() { records = true; }

bool is_recording() { return records; }

Saved::Saved(const Tensor& x) {
  if (!x.defined()) return;
  values_ = with_node(x, TensorAccess::state(x).node);
  version_ = TensorAccess::state(x).storage->version;
}

const Tensor& Saved::operator*() const {
  if (!values_.defined()) return values_;
  require(TensorAccess::state(values_).storage->version == version_, "a tensor of shape ",
          values_.shape(), " that this gradient needs was changed after the forward pass");
  return running_node != nullptr ? running_node->linked(values_) : values_;
}

namespace detail {

RunningNode::RunningNode(std::shared_ptr<Node> node)
    : node_(std::move(node)), outer_(std::exchange(running_node, this)) {}
RunningNode::~RunningNode() { running_node = outer_; }

const Tensor& RunningNode::linked(const Tensor& saved) const {
  if (storage_of(saved) != node_->values || saved.shape() != node_->shape) return saved;
  if (!result_.defined()) result_ = with_node(saved, node_);
  return result_;
}

void* Backward::operator new(std::size_t bytes) { return pool_allocate(bytes); }
void Backward::operator delete(void* memory) noexcept { pool_free(memory); }

std::shared_ptr<Node> make_node(const Tensor& x) {
  static std::atomic<std::uint64_t> next_serial = 0;
  Node* const node = new (pool_allocate(sizeof(Node)))
      Node{.serial = next_serial++, .shape = x.shape(), .dtype = x.dtype()};
  return {node, destroy_node, PoolAllocator<Node>()};
}

void announce(const char* name, const Tensor& result, std::span<const Tensor> inputs) {
  if (!is_watched() || name == nullptr || !result.defined()) return;
  if (current_op().work == Work::forward) report_shape(result.shape());
  if (const Checker* const checker = active_checker) checker->check_result(name, result, inputs);
}

bool needs_record(std::span<const Tensor> inputs) {
  return records && std::ranges::any_of(inputs, &Tensor::requires_grad);
}

Tensor attach(const char* name, const Tensor& result, std::span<const Tensor> inputs,
              std::unique_ptr<Backward> backward, bool is_differentiable) {
  require(name != nullptr && result.defined(), "record: an op needs a name and a result");
  if (result.dtype() == DType::i32) return result.detach();
  const std::shared_ptr<Node> node = make_node(result);
  node->op = name;
  node->is_differentiable = is_differentiable;
  node->values = storage_of(result);
  if (is_watched()) node->call = current_op();
  node->backward = std::move(backward);
  node->inputs.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    node->inputs.push_back(input.defined() ? TensorAccess::state(input).node : nullptr);
  }
  return with_node(result, node);
}

}  // namespace detail
}  // namespace polyad
