// Listing a VAE's layers, with the shapes of their outputs.
#include <map>
#include <typeinfo>

#include "polyad/inspect.hpp"
#include "polyad/require.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

using ShapesByLayer = std::map<std::string, Shape>;

// Runs the input through the layer, and notes the shape after each of its parts.
Tensor note_outputs(const std::string& name, const Layer& layer, Tensor x, ShapesByLayer& outputs) {
  // A subclass of Sequential may have a forward() of its own, so it is run as a whole.
  if (typeid(layer) == typeid(Sequential)) {
    for (const auto& [part, child] : layer.children())
      x = note_outputs(join_text(name, '.', part), dynamic_cast<const Layer&>(*child), x, outputs);
  } else {
    x = layer(x);
  }
  outputs[name] = Shape(std::span(x.shape().begin() + 1, x.shape().end()));
  return x;
}

ShapesByLayer output_shapes(const Autoencoder& network) {
  const NoGrad no_grad;
  const Tensor picture = zeros(batch_of(1, network.frame().padded()));
  const Tensor code = zeros({1, network.options().latent});
  const NamedTensors inputs{
      {"encoder", picture},
      {"classifier", picture},
      {"decoder", network.decoder_input(code, label_batch(network.table(), all_rows(1)))},
      {"label_decoder", code}};
  ShapesByLayer outputs;
  for (const auto& [name, child] : network.children()) {
    const auto* const layer = dynamic_cast<const Layer*>(child.get());
    if (layer != nullptr && inputs.contains(name))
      note_outputs(name, *layer, inputs.at(name), outputs);
  }
  return outputs;
}

// A term of the prior knows its attributes only by their indices. This names them, as in
// "shape x colour", for each layer that is such a term.
std::map<std::string, std::string> term_attributes(const Autoencoder& network) {
  std::map<std::string, std::string> attributes;
  const MultilinearMean* const prior = network.multilinear_mean();
  if (prior == nullptr) return attributes;
  for (const auto& [name, child] : prior->children()) {
    for (const MultilinearMean::Term& term : prior->terms()) {
      if (term.layer != child) continue;
      std::string& text = attributes["prior." + name];
      for (const std::size_t mode : term.modes)
        text += join_text(text.empty() ? "" : " x ", network.table().attributes()[mode].name);
    }
  }
  return attributes;
}

}  // namespace

std::vector<VaeLayerSummary> summarize(const Vae& model) {
  const Autoencoder& network = *model.state().network;
  const ShapesByLayer outputs = output_shapes(network);
  const std::map<std::string, std::string> attributes = term_attributes(network);
  std::vector<VaeLayerSummary> layers;
  for (const LayerSummary& summary : summarize(network)) {
    VaeLayerSummary layer{summary, std::nullopt};
    if (outputs.contains(layer.name)) layer.output = outputs.at(layer.name);
    if (attributes.contains(layer.name)) {
      layer.description = join_text(attributes.at(layer.name),
                                    summary.description.empty() ? "" : ": ", summary.description);
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace polyad
