// Loading PyTorch's weights: each of our tensors is given its name and its layout there.
#include "polyad/pytorch.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "nn/assign_by_name.hpp"
#include "nn/flat_pictures.hpp"
#include "nn/paths.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

constexpr const char* op = "load_pytorch_state";

bool is_ignored(const std::string& name, const PyTorchOptions& options) {
  return name.ends_with("num_batches_tracked") ||
         std::ranges::any_of(options.ignored, [&](const std::string& path) {
           return name == path || name.starts_with(path + '.');
         });
}

std::string their_name(const Module& module, std::string name) {
  const auto rename = [&](std::string_view ours, std::string_view theirs) {
    if (name.starts_with(ours)) name.replace(0, ours.size(), theirs);
  };
  if (is_any<BatchNorm, LayerNorm, RmsNorm, GroupNorm>(module)) {
    rename("scale", "weight");
    rename("shift", "bias");
    rename("running_variance", "running_var");
  } else if (is_any<MultiHeadAttention>(module)) {
    rename("input_", "in_proj_");
    rename("output_", "out_proj.");
  } else if (is_any<RecurrentLayer>(module)) {
    rename("input_weight.", "weight_ih_l");
    rename("hidden_weight.", "weight_hh_l");
    rename("input_bias.", "bias_ih_l");
    rename("hidden_bias.", "bias_hh_l");
  }
  return name;
}

// One of our tensors, and where its values come from.
struct Source {
  Tensor ours;
  std::string layer;
  std::string name;  // Within the layer.
  std::string theirs;
  std::vector<int> order;  // Our axis i is their axis order[i]. Empty if the layouts are the same.

  Shape their_shape() const {
    Shape shape = ours.shape();
    for (int axis = 0; axis < std::ssize(order); ++axis) shape[order[axis]] = ours.shape()[axis];
    return shape;
  }
};

bool is_weight(const Module& module, const std::string& name) {
  if (is_any<MultiHeadAttention>(module)) return name == "input_weight" || name == "output_weight";
  if (is_any<RecurrentLayer>(module))
    return name.starts_with("input_weight.") || name.starts_with("hidden_weight.");
  return is_any<Linear, Conv1d, Conv2d, ConvTranspose2d>(module) && name == "weight";
}

// Their weights are [out, in, the window's axes], and ours [the window's axes, in, out].
std::vector<int> axis_order(const Tensor& ours) {
  std::vector<int> order;
  for (int axis = 2; axis < ours.rank(); ++axis) order.push_back(axis);
  order.insert(order.end(), {1, 0});
  return order;
}

// Reorders one axis from [channels, pixels] to [pixels, channels].
Tensor pixels_first(const Tensor& x, int axis, Index channels, const std::string& layer) {
  const auto [outer, length, inner] = around_axis(x.shape(), axis);
  require(channels > 0 && length % channels == 0, op, ": the ", length, " features of layer '",
          layer, "' are no picture of ", channels, " channels");
  return reshape(transpose(reshape(x, {outer, channels, length / channels, inner}), 1, 2),
                 x.shape());
}

class Matcher {
 public:
  Matcher(const Module& module, const NamedTensors& state, const PyTorchOptions& options)
      : state_(state), options_(options) {
    add_module(module, &module, "", renamed("", ""));
  }

  std::vector<Source> sources;
  std::vector<PlacedModule> layers;
  std::set<std::string> paths;

 private:
  std::string renamed(const std::string& ours, const std::string& otherwise) {
    paths.insert(ours);
    const auto given = options_.names.find(ours);
    return given != options_.names.end() ? given->second : otherwise;
  }

  // Dropout's only tensor is the state of its generator, which PyTorch does not save.
  static bool has_weights(const Module& module) {
    const auto children = module.children();
    if (children.empty()) return !is_any<Dropout>(module) && !module.state().empty();
    return !module.parameters().empty() || std::ranges::any_of(children, [](const auto& child) {
      return has_weights(*child.second);
    });
  }

  // The numbers of their layers within this path that have tensors, if there are `count` of them.
  // Layers that are ignored may or may not have a partner here.
  std::set<int> their_numbers(const std::string& path, Index count) const {
    const std::string prefix = joined_path(path, "");
    std::set<int> all, wanted;
    for (const auto& [name, values] : state_) {
      int number = 0;
      if (!name.starts_with(prefix) ||
          std::from_chars(&name[prefix.size()], name.data() + name.size(), number).ec !=
              std::errc())
        continue;
      all.insert(number);
      if (!is_ignored(name, options_)) wanted.insert(number);
    }
    return std::ssize(all) == count ? all : std::ssize(wanted) == count ? wanted : std::set<int>();
  }

  void add_module(const Module& module, const Module* chain, const std::string& ours,
                  const std::string& theirs) {
    const auto children = module.children();
    if (children.empty()) layers.push_back({ours, &module, chain});
    if (is_any<Dropout>(module)) return;
    NamedTensors own = module.state();
    // A fused activation takes no place in a Sequential here. So its layers are matched by their
    // order.
    const Index weighted = std::ranges::count_if(
        children, [](const auto& child) { return has_weights(*child.second); });
    const std::set<int> numbers =
        is_any<Sequential>(module) ? their_numbers(theirs, weighted) : std::set<int>();
    const bool by_order = !numbers.empty();
    auto number = numbers.begin();
    for (const auto& [name, child] : children) {
      for (const auto& [inner, values] : child->state()) own.erase(joined_path(name, inner));
      const std::string there = by_order && has_weights(*child) ? std::to_string(*number++) : name;
      const std::string path = joined_path(ours, name);
      add_module(*child, is_any<Sequential>(module) ? chain : child.get(), path,
                 renamed(path, joined_path(theirs, there)));
    }
    for (const auto& [name, values] : own) {
      sources.push_back(
          {values, ours, name,
           renamed(joined_path(ours, name), joined_path(theirs, their_name(module, name))),
           is_weight(module, name) ? axis_order(values) : std::vector<int>()});
    }
  }

  const NamedTensors& state_;
  const PyTorchOptions& options_;
};

}  // namespace

void load_pytorch_state(Module& module, const NamedTensors& state, const PyTorchOptions& options) {
  const NoGrad no_grad;
  Matcher matcher(module, state, options);
  for (const auto& [path, theirs] : options.names)
    require(matcher.paths.contains(path), op, ": the options name '", path,
            "', which this network lacks");

  NamedTensors given = state;
  std::erase_if(given, [&](const auto& entry) { return is_ignored(entry.first, options); });
  // A tensor that several layers share may have been saved under only one of its names.
  std::set<const void*> found;
  for (const Source& source : matcher.sources) {
    if (given.contains(source.theirs)) found.insert(storage_of(source.ours));
  }
  std::erase_if(matcher.sources, [&](const Source& source) {
    return is_ignored(source.theirs, options) ||
           (!given.contains(source.theirs) && found.contains(storage_of(source.ours)));
  });
  NamedShapes expected;
  for (const Source& source : matcher.sources) expected[source.theirs] = source.their_shape();
  require_matching(op, given, expected);

  const PyTorchOptions flat = with_flat_pictures(matcher.layers, options);
  std::vector<Tensor> converted;
  for (const Source& source : matcher.sources) {
    require(source.their_shape() == expected.at(source.theirs), op,
            ": tensors of two shapes are to come from '", source.theirs, "'");
    Tensor values = given.at(source.theirs);
    if (!source.order.empty()) values = permute(values, source.order);
    const bool meets_input = source.name == "weight" || source.name.starts_with("input_weight.0");
    if (flat.flat_inputs.contains(source.layer) && meets_input)
      values = pixels_first(values, 0, flat.flat_inputs.at(source.layer), source.layer);
    if (flat.flat_outputs.contains(source.layer) && values.rank() > 0)
      values =
          pixels_first(values, values.rank() - 1, flat.flat_outputs.at(source.layer), source.layer);
    converted.push_back(values);
  }
  for (std::size_t i = 0; i < converted.size(); ++i) matcher.sources[i].ours.assign(converted[i]);
}

}  // namespace polyad
