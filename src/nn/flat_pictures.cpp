// Only a Sequential shows what feeds a layer. Elsewhere the order in which layers were added is a
// hint, which is enough to ask a question but not to reorder weights.
#include "nn/flat_pictures.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "polyad/require.hpp"

namespace polyad {
namespace {

using Layers = std::span<const PlacedModule>;

bool is_convolution(const PlacedModule& layer) {
  return is_any<Conv1d, Conv2d, ConvTranspose2d>(*layer.module);
}
bool is_dense(const PlacedModule& layer) { return is_any<Linear, RecurrentLayer>(*layer.module); }
bool is_norm(const PlacedModule& layer) {
  return is_any<BatchNorm, LayerNorm, RmsNorm, GroupNorm>(*layer.module);
}

struct Sides {
  std::int64_t in, out;
};

Sides sides_of(const PlacedModule& layer) {
  const NamedTensors state = layer.module->state();
  if (is_any<RecurrentLayer>(*layer.module)) {
    const std::int64_t directions = state.contains("input_weight.0_reverse") ? 2 : 1;
    return {state.at("input_weight.0").shape()[0],
            directions * state.at("hidden_weight.0").shape()[0]};
  }
  const Shape weight = state.at("weight").shape();
  if (const auto* const plain = dynamic_cast<const Conv2d*>(layer.module))
    return {weight[-2] * plain->options().groups, weight[-1]};
  if (const auto* const line = dynamic_cast<const Conv1d*>(layer.module))
    return {weight[-2] * line->options().groups, weight[-1]};
  if (const auto* const transposed = dynamic_cast<const ConvTranspose2d*>(layer.module))
    return {weight[-1], weight[-2] * transposed->options().groups};
  return {weight[0], weight[1]};
}

// `path` leads from a convolution to a Linear, in either direction. It must be one chain of known
// layers with a Reshape, and the picture's axes must be in their places when that is reached.
bool shows_flattening(const std::vector<PlacedModule>& path) {
  bool is_picture = true, is_flat = false;
  for (const PlacedModule& layer : Layers(path).subspan(1, path.size() - 2)) {
    const Module& module = *layer.module;
    if (layer.chain != path.front().chain ||
        !(is_norm(layer) || is_any<Lambda, Reshape, Dropout>(module)))
      return false;
    if (is_any<Lambda>(module)) is_picture = is_any<MaxPool2d, AvgPool2d, Upsample>(module);
    is_flat = is_flat || (is_picture && is_any<Reshape>(module));
  }
  return is_flat && path.back().chain == path.front().chain && is_any<Linear>(*path.back().module);
}

class Finder {
 public:
  Finder(Layers layers, PyTorchOptions given) : options(std::move(given)), layers_(layers) {
    std::size_t convolution = none, dense = none;  // The last of each so far.
    std::set<std::int64_t> dense_widths;
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (is_convolution(layers[i])) {
        if (dense != none) check_output(dense, i);
        convolution = i;
        dense = none;
      } else if (is_dense(layers[i])) {
        // A layer that is as wide as an earlier one's output most likely reads that.
        const auto [in, out] = sides_of(layers[i]);
        if (dense == none || !dense_widths.contains(in)) check_input(convolution, i);
        dense_widths.insert(out);
        dense = i;
      }
    }
  }

  PyTorchOptions options;
  std::string doubts;

 private:
  static constexpr std::size_t none = SIZE_MAX;

  void check_input(std::size_t convolution, std::size_t dense) {
    const std::int64_t features = sides_of(layers_[dense]).in;
    if (convolution != none) {
      const Layers path = layers_.subspan(convolution, dense + 1 - convolution);
      return settle(true, {path.begin(), path.end()}, sides_of(path.front()).out, features);
    }
    // The network's own input may be a colour picture.
    const auto is_reshape = [](const PlacedModule& layer) {
      return is_any<Reshape>(*layer.module);
    };
    if (features % 3 == 0 && std::ranges::any_of(layers_.first(dense), is_reshape))
      ask(true, layers_[dense].path, 3);
  }

  void check_output(std::size_t dense, std::size_t convolution) {
    const Layers path = layers_.subspan(dense, convolution + 1 - dense);
    const std::int64_t channels = sides_of(path.back()).in, features = sides_of(path.front()).out;
    if (is_any<Linear>(*path.front().module) && features % channels == 0)
      settle(false, {path.rbegin(), path.rend()}, channels, features);
  }

  // `path` starts at the convolution.
  void settle(bool reads, const std::vector<PlacedModule>& path, std::int64_t channels,
              std::int64_t features) {
    if (features <= channels) return;
    const std::string& name = path.back().path;
    auto& flat = reads ? options.flat_inputs : options.flat_outputs;
    if (features % channels == 0 && shows_flattening(path)) flat.emplace(name, channels);
    if (!flat.contains(name)) return ask(reads, name, channels);
    // A norm over all the flat features is in the same order.
    for (const PlacedModule& layer : path) {
      if (is_norm(layer) && layer.module->state().at("scale").size() == features)
        options.flat_outputs.emplace(layer.path, flat.at(name));
    }
  }

  void ask(bool reads, const std::string& name, std::int64_t channels) {
    if ((reads ? options.flat_inputs : options.flat_outputs).contains(name)) return;
    doubts +=
        join_text("\n  Layer '", name, "' may ", reads ? "read" : "make",
                  " a flat picture. If so, add its channels to ",
                  reads ? "flat_inputs" : "flat_outputs", ", as in {\"", name, "\", ", channels,
                  "}. If not, or if you put the channels first yourself, add {\"", name, "\", 1}");
  }

  Layers layers_;
};

}  // namespace

PyTorchOptions with_flat_pictures(const std::vector<PlacedModule>& layers,
                                  const PyTorchOptions& options) {
  const auto has = [&](const std::string& path, const auto& is_suitable) {
    const auto layer = std::ranges::find(layers, path, &PlacedModule::path);
    return layer != layers.end() && is_suitable(*layer);
  };
  for (const auto& [path, channels] : options.flat_inputs)
    require(has(path, is_dense), "load_pytorch_state: flat_inputs names '", path,
            "', which is no Linear, Lstm or Gru");
  for (const auto& [path, channels] : options.flat_outputs) {
    require(has(path,
                [](const PlacedModule& layer) {
                  return is_norm(layer) || is_any<Linear>(*layer.module);
                }),
            "load_pytorch_state: flat_outputs names '", path, "', which is no Linear or norm");
  }
  const Finder finder(layers, options);
  require(finder.doubts.empty(), "load_pytorch_state: PyTorch flattens pictures in another order.",
          finder.doubts);
  return finder.options;
}

}  // namespace polyad
