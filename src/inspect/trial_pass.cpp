#include "inspect/trial_pass.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "autograd/state.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::Node;

std::vector<Node*> newest_first(const char* tool, Node& root) {
  std::vector<Node*> nodes{&root};
  std::unordered_set<const Node*> seen{&root};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const Node& node = *nodes[next];
    require(node.is_leaf() || node.backward != nullptr, tool, ": backward() has freed the graph ",
            "behind this ", node.is_leaf() ? "" : node.op, ". Call ", tool, " before it");
    for (const auto& input : node.inputs) {
      if (input != nullptr && seen.insert(input.get()).second) nodes.push_back(input.get());
    }
  }
  std::ranges::sort(nodes, std::greater{}, &Node::serial);
  return nodes;
}

// Takes the nodes' gradients away for a scope.
class GradientsAside {
 public:
  explicit GradientsAside(const std::vector<Node*>& nodes) : nodes_(nodes), kept_(nodes.size()) {
    swap_all();
  }
  ~GradientsAside() { swap_all(); }
  GradientsAside(const GradientsAside&) = delete;
  GradientsAside& operator=(const GradientsAside&) = delete;

 private:
  void swap_all() {
    for (std::size_t i = 0; i < nodes_.size(); ++i) std::swap(nodes_[i]->gradient, kept_[i]);
  }

  const std::vector<Node*>& nodes_;
  std::vector<Tensor> kept_;
};

}  // namespace

void run_trial_pass(const char* tool, const Tensor& result, const Tensor& gradient,
                    const std::function<void(const Node&, const Tensor&)>& visit) {
  require(result.requires_grad(), tool,
          ": this tensor depends on nothing that requires a gradient, so it has no graph");
  Node& root = *detail::TensorAccess::state(result).node;
  const std::vector<Node*> nodes = newest_first(tool, root);
  const NoGrad no_grad;
  const GradientsAside aside(nodes);
  root.gradient = gradient.detach();
  for (Node* const node : nodes) {
    const Tensor arrived = std::exchange(node->gradient, {});
    visit(*node, arrived);
    if (node->is_leaf() || !arrived.defined()) continue;
    const WorkScope scope(Work::backward, node->caller());
    pass_back(*node, *node->backward, arrived);
  }
}

}  // namespace polyad
