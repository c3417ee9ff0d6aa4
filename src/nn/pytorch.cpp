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

bool lies_within(const std::string& name, const std::string& path) {
  return name == path || name.starts_with(path + '.');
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
  std::string theirs;
  std::vector<int> order;  // Our axis i is their axis order[i]. Empty if the layouts are the same.

  Shape their_shape() const {
    Shape shape = ours.shape();
    for (int axis = 0; axis < std::ssize(order); ++axis) shape[order[axis]] = ours.shape()[axis];
    return shape;
  }
};

// Their weights are [out, in, the window's axes], and ours [the window's axes, in, out].
std::vector<int> axis_order(const Module& module, const Tensor& ours) {
  if (ours.rank() < 2 ||
      !is_any<Linear, Conv1d, Conv2d, ConvTranspose2d, MultiHeadAttention, RecurrentLayer>(module))
    return {};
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
    add_module(module, "", renamed("", ""));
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

  // The numbers of their layers within this path that have tensors.
  std::set<int> their_numbers(const std::string& path) const {
    const std::string prefix = joined_path(path, "");
    std::set<int> numbers;
    for (const auto& [name, values] : state_) {
      int number = 0;
      if (name.starts_with(prefix) &&
          std::from_chars(&name[prefix.size()], name.data() + name.size(), number).ec ==
              std::errc())
        numbers.insert(number);
    }
    return numbers;
  }

  void add_module(const Module& module, const std::string& ours, const std::string& theirs) {
    const auto children = module.children();
    if (children.empty()) layers.push_back({ours, &module});
    if (is_any<Dropout>(module)) return;
    NamedTensors own = module.state();
    // A fused activation takes no place in a Sequential here. So its layers are matched by their
    // order.
    const std::set<int> numbers =
        is_any<Sequential>(module) ? their_numbers(theirs) : std::set<int>();
    const bool by_order =
        !numbers.empty() &&
        std::ssize(numbers) == std::ranges::count_if(children, [](const auto& child) {
          return has_weights(*child.second);
        });
    auto number = numbers.begin();
    for (const auto& [name, child] : children) {
      for (const auto& [inner, values] : child->state()) own.erase(joined_path(name, inner));
      const std::string there = by_order && has_weights(*child) ? std::to_string(*number++) : name;
      const std::string path = joined_path(ours, name);
      add_module(*child, path, renamed(path, joined_path(theirs, there)));
    }
    for (const auto& [name, values] : own) {
      sources.push_back(
          {values, ours,
           renamed(joined_path(ours, name), joined_path(theirs, their_name(module, name))),
           axis_order(module, values)});
    }
  }

  const NamedTensors& state_;
  const PyTorchOptions& options_;
};

}  // namespace

void load_pytorch_state(Module& module, const NamedTensors& state, const PyTorchOptions& options) {
  const NoGrad no_grad;
  Matcher matcher(module, state, options);
  const auto require_paths = [&](const auto& named) {
    for (const auto& [path, value] : named)
      require(matcher.paths.contains(path), op, ": the options name '", path,
              "', which this network lacks");
  };
  require_paths(options.names);
  require_paths(options.flat_inputs);
  require_paths(options.flat_outputs);

  const auto is_ignored = [&](const std::string& name) {
    return name.ends_with("num_batches_tracked") ||
           std::ranges::any_of(options.ignored,
                               [&](const std::string& path) { return lies_within(name, path); });
  };
  NamedTensors given = state;
  std::erase_if(given, [&](const auto& entry) { return is_ignored(entry.first); });
  // A tensor that several layers share may have been saved under only one of its names.
  std::set<const void*> found;
  for (const Source& source : matcher.sources) {
    if (given.contains(source.theirs)) found.insert(storage_of(source.ours));
  }
  std::erase_if(matcher.sources, [&](const Source& source) {
    return is_ignored(source.theirs) ||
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
    if (flat.flat_inputs.contains(source.layer) && values.rank() == 2)
      values = pixels_first(values, 0, flat.flat_inputs.at(source.layer), source.layer);
    if (flat.flat_outputs.contains(source.layer) && values.rank() > 0)
      values =
          pixels_first(values, values.rank() - 1, flat.flat_outputs.at(source.layer), source.layer);
    converted.push_back(values);
  }
  for (std::size_t i = 0; i < converted.size(); ++i) matcher.sources[i].ours.assign(converted[i]);
}

}  // namespace polyad
