#include "nn/flat_pictures.hpp"

#include <algorithm>
#include <optional>

#include "polyad/require.hpp"

namespace polyad {
namespace {

bool is_convolution(const PlacedModule& layer) {
  return is_any<Conv1d, Conv2d, ConvTranspose2d>(*layer.module);
}

struct Sides {
  std::int64_t in, out;
};

Sides sides_of(const PlacedModule& layer) {
  const Shape weight = layer.module->state().at("weight").shape();
  std::int64_t first = weight[-2];
  if (const auto* const plain = dynamic_cast<const Conv2d*>(layer.module))
    first *= plain->options().groups;
  if (const auto* const line = dynamic_cast<const Conv1d*>(layer.module))
    first *= line->options().groups;
  if (const auto* const transposed = dynamic_cast<const ConvTranspose2d*>(layer.module))
    return {weight[-1], first * transposed->options().groups};
  return {first, weight[-1]};
}

// `between` leads from a convolution to a Linear, or the other way round. Returns the layers on the
// flat side of a Reshape, or nothing if there is none, or if a Lambda next to it might move the
// axes.
std::optional<std::vector<PlacedModule>> past_reshape(const std::vector<PlacedModule>& between) {
  bool is_picture = true;
  for (auto layer = between.begin(); layer != between.end(); ++layer) {
    if (is_any<Reshape>(*layer->module) && is_picture) return std::vector(layer + 1, between.end());
    if (is_any<Lambda>(*layer->module))
      is_picture = is_any<MaxPool2d, AvgPool2d, Upsample>(*layer->module);
  }
  return std::nullopt;
}

}  // namespace

PyTorchOptions with_flat_pictures(const std::vector<PlacedModule>& layers, PyTorchOptions options) {
  std::string doubts;
  const PlacedModule* previous = nullptr;
  std::vector<PlacedModule> between;
  for (const PlacedModule& layer : layers) {
    if (!is_convolution(layer) && !is_any<Linear>(*layer.module)) {
      between.push_back(layer);
      continue;
    }
    if (previous != nullptr && is_convolution(*previous) != is_convolution(layer)) {
      const bool reads = is_convolution(*previous);
      const std::string& path = reads ? layer.path : previous->path;
      const std::int64_t made = sides_of(*previous).out, taken = sides_of(layer).in;
      const std::int64_t channels = reads ? made : taken, features = reads ? taken : made;
      auto& flat = reads ? options.flat_inputs : options.flat_outputs;
      if (!reads) std::ranges::reverse(between);
      const auto flat_side = past_reshape(between);
      if (channels > 1 && features > channels && features % channels == 0 && !flat.contains(path)) {
        if (flat_side) {
          flat[path] = channels;
        } else {
          doubts += join_text("\n  Layer '", path, "' may ", reads ? "read" : "make",
                              " a flat picture. If so, add {\"", path, "\", ", channels, "} to ",
                              reads ? "flat_inputs" : "flat_outputs",
                              ". If not, or if you put the channels first yourself, add {\"", path,
                              "\", 1}");
        }
      }
      // A norm over all the flat features is in the same order.
      for (const PlacedModule& norm : between) {
        if (flat.contains(path) && is_any<BatchNorm, LayerNorm, RmsNorm>(*norm.module) &&
            norm.module->state().at("scale").size() == features)
          options.flat_outputs.emplace(norm.path, flat.at(path));
      }
    }
    previous = &layer;
    between.clear();
  }
  require(doubts.empty(), "load_pytorch_state: PyTorch flattens pictures in another order.",
          doubts);
  return options;
}

}  // namespace polyad
