// A graph in Graphviz's DOT language.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "autograd/side_pass.hpp"
#include "autograd/state.hpp"
#include "inspect/nan_check.hpp"
#include "polyad/inspect.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::Node;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    if (letter == '&') {
      result += "&amp;";
    } else {
      result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result;
}

double euclidean_norm(const Tensor& x) {
  const std::vector<double> values = x.to_vector();
  double largest = 0;
  for (const double value : values) {
    if (std::isnan(value)) return std::abs(value);
    largest = std::max(largest, std::abs(value));
  }
  if (largest == 0 || std::isinf(largest)) return largest;
  // Dividing by the largest keeps the squares of exploding and vanishing gradients in range.
  double squares = 0;
  for (const double value : values) squares += (value / largest) * (value / largest);
  return largest * std::sqrt(squares);
}

class Drawing {
 public:
  Drawing(const Tensor& result, const NamedTensors& names) {
    know(result, "");
    for (const auto& [name, x] : names) know(x, name);
  }

  void add(const Node& node, const Tensor& gradient) {
    const std::string id = identifier(node);
    const double norm = gradient.defined() ? euclidean_norm(gradient) : 0;
    const char* const fill = !std::isfinite(norm) ? "#f8c4c4"
                             : node.is_leaf()     ? "#d6e8fa"
                                                  : "#f4f4f4";
    text_ += join_text("  ", id, " [label=\"", heading(node), "\\n", node.dtype, " ", node.shape,
                       value(node), "\\n",
                       gradient.defined() ? join_text("|grad| ", norm) : "no gradient",
                       "\", fillcolor=\"", fill, "\"];\n");
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == nullptr) continue;
      text_ += join_text("  ", identifier(*node.inputs[i]), " -> ", id,
                         node.inputs.size() > 1 ? join_text(" [label=\" ", i, "\"]") : "", ";\n");
    }
  }

  std::string finish() const {
    return join_text(
        "digraph polyad {\n"
        "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n"
        "  edge [fontname=Helvetica, fontsize=9, fontcolor=gray40];\n",
        text_, "}\n");
  }

 private:
  // Nodes hold no values, so only those of the tensors at hand can be shown.
  struct Known {
    Tensor tensor;
    std::string name;
  };

  void know(const Tensor& x, const std::string& name) {
    if (!x.requires_grad()) return;
    Known& known = known_[detail::TensorAccess::state(x).node.get()];
    known.tensor = x;
    known.name += join_text(known.name.empty() ? "" : ", ", escaped(name));
  }

  // Nodes are numbered in the order of their first mention, so that one graph always gives one
  // text.
  std::string identifier(const Node& node) {
    return join_text('n', numbers_.try_emplace(&node, numbers_.size()).first->second);
  }

  std::string heading(const Node& node) const {
    const auto known = known_.find(&node);
    const std::string name = known != known_.end() ? known->second.name : "";
    if (node.is_leaf()) return name.empty() ? "leaf" : name;
    return join_text(name, name.empty() ? "" : " = ", escaped(node.op));
  }

  std::string value(const Node& node) const {
    const auto known = known_.find(&node);
    if (known == known_.end() || node.shape.size() != 1) return "";
    return join_text(" = ", known->second.tensor.item());
  }

  std::unordered_map<const Node*, Known> known_;
  std::unordered_map<const Node*, std::size_t> numbers_;
  std::string text_;
};

}  // namespace

std::string to_dot(const Tensor& result, const NamedTensors& names) {
  const UncheckedGradients unchecked;
  Drawing drawing(result, names);
  const NoGrad no_grad;
  run_side_pass("to_dot", result, ones(result.shape(), result.dtype()), {},
                [&](const Node& node, const Tensor& gradient) { drawing.add(node, gradient); });
  return drawing.finish();
}

}  // namespace polyad
