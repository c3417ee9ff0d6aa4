// grad(), and with it second derivatives.
//
// A closure computes its inputs' gradients with ops. If those ops are recorded, the gradients get a
// graph of their own, which joins the first one through the saved tensors. A backward pass over
// that graph gives second derivatives.
#include "autograd/side_pass.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "autograd/state.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::Node;
using detail::TensorAccess;
using NodePointer = std::shared_ptr<Node>;

const NodePointer& node_of(const Tensor& x) { return TensorAccess::state(x).node; }

Tensor recorded_sum(const Tensor& a, const Tensor& b) {
  Tensor total = a;
  detail::accumulate(total, b);
  return record_differentiable("add", total, {a, b},
                               [](const Tensor& grad, InputGradients& inputs) {
                                 inputs.add(0, grad);
                                 inputs.add(1, grad);
                               });
}

// A gradient that `op` computed outside any graph. It varies with the op's inputs and with the
// gradient that the op was given, but nothing knows how. So a pass that needs to know must stop.
Tensor dead_end(const Tensor& gradient, const Node& op, const NodePointer& given) {
  Tensor result = gradient.detach();
  const NodePointer node = detail::make_node(result);
  node->op = op.op;
  node->inputs = op.inputs;
  node->inputs.push_back(given);
  node->backward = detail::make_backward([name = op.op](const Tensor&, InputGradients&) {
    reject(name, " has no second derivative");
  });
  TensorAccess::state(result).node = node;
  return result;
}

class SidePass final : public detail::GradientSums {
 public:
  SidePass(const char* caller, const NodePointer& root, std::span<const Tensor> targets) {
    std::uint64_t oldest = targets.empty() ? 0 : UINT64_MAX;
    for (const Tensor& target : targets) oldest = std::min(oldest, node_of(target)->serial);
    collect(caller, root, oldest);
    if (!targets.empty()) keep_paths_to(targets);
  }

  void run(const Tensor& gradient, const std::function<void(const Node&, const Tensor&)>& visit) {
    if (entries_.empty()) return;
    entries_.begin()->second.sum = is_recorded_ ? gradient : gradient.detach();
    for (auto& [serial, entry] : entries_) {
      const Tensor arrived = std::exchange(entry.sum, {});
      visit(*entry.node, arrived);
      if (arrived.defined() && has_wanted_input(*entry.node)) run_node(entry.node, arrived);
    }
  }

  Tensor* sum_of(Node& node) override {
    const auto found = entries_.find(node.serial);
    return found != entries_.end() ? &found->second.sum : nullptr;
  }

  void add(const Node& source, Tensor& sum, Tensor gradient) override {
    if (!is_recorded_) return detail::accumulate(sum, std::move(gradient));
    const WithGrad with_grad;
    if (!source.is_differentiable) gradient = dead_end(gradient, source, given_);
    sum = sum.defined() ? recorded_sum(sum, gradient) : std::move(gradient);
  }

  bool is_recorded() const override { return is_recorded_; }

 private:
  struct Entry {
    NodePointer node;
    Tensor sum;
  };

  // A node that is older than every target cannot lead to one. Inputs are older than their users,
  // so the loop comes to each entry that it adds.
  void collect(const char* caller, const NodePointer& root, std::uint64_t oldest) {
    entries_[root->serial].node = root;
    for (const auto& [serial, entry] : entries_) {
      const Node& node = *entry.node;
      if (node.is_leaf() || serial < oldest) continue;
      require(node.backward != nullptr || serial == oldest, caller,
              ": backward() has freed the graph behind this ", node.op, ". Call ", caller,
              " before it");
      for (const NodePointer& input : node.inputs) {
        if (input != nullptr && input->serial >= oldest) entries_[input->serial].node = input;
      }
    }
  }

  void keep_paths_to(std::span<const Tensor> targets) {
    for (auto entry = entries_.end(); entry != entries_.begin();) {
      const NodePointer& node = (--entry)->second.node;
      if (!has_wanted_input(*node) && std::ranges::find(targets, node, node_of) == targets.end())
        entry = entries_.erase(entry);
    }
  }

  bool has_wanted_input(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](const NodePointer& input) {
      return input != nullptr && entries_.contains(input->serial);
    });
  }

  void run_node(const NodePointer& node, const Tensor& gradient) {
    const WorkScope scope(Work::backward, node->caller());
    std::optional<NoGrad> no_grad;
    if (!node->is_differentiable) no_grad.emplace();
    given_ = node_of(gradient);
    const detail::RunningNode running(node);
    pass_back(*node, *node->backward, gradient, *this);
  }

  // By serial number, newest first.
  std::map<std::uint64_t, Entry, std::greater<>,
           PoolAllocator<std::pair<const std::uint64_t, Entry>>>
      entries_;
  NodePointer given_;  // Of the gradient that the running node was given.
  bool is_recorded_ = is_recording();
};

}  // namespace

void run_side_pass(const char* caller, const Tensor& result, const Tensor& gradient,
                   std::span<const Tensor> targets,
                   const std::function<void(const Node&, const Tensor&)>& visit) {
  require(result.requires_grad(), caller,
          ": this tensor depends on nothing that requires a gradient, so it has no graph");
  SidePass(caller, node_of(result), targets).run(gradient, visit);
}

std::vector<Tensor> grad(const Tensor& y, const std::vector<Tensor>& inputs,
                         const Tensor& gradient) {
  require(!inputs.empty(), "grad: there is no input");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].requires_grad(), "grad: input ", i,
            " does not require a gradient. Call set_requires_grad() before it is used");
  }
  std::vector<Tensor> gradients(inputs.size());
  bool is_connected = false;
  const auto keep = [&](const Node& node, const Tensor& arrived) {
    is_connected = true;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (node_of(inputs[i]).get() == &node) gradients[i] = arrived;
    }
  };
  run_side_pass("grad", y, detail::checked_seed("grad", y, gradient), inputs, std::ref(keep));
  require(is_connected, "grad: the tensor was not computed from any of the inputs");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& found = gradients[i];
    // Gradients may share their values, and the caller may write to them.
    const Tensor own =
        found.defined() ? found.clone() : zeros(inputs[i].shape(), inputs[i].dtype());
    // The link to y carries nothing. With it, a gradient that is constant has derivatives of 0.
    gradients[i] = record_differentiable(
        "grad", own, {found, y}, [](const Tensor& grad, InputGradients& to) { to.add(0, grad); });
  }
  return gradients;
}

}  // namespace polyad
