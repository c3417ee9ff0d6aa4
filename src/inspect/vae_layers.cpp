#include "inspect/vae_layers.hpp"

#include <map>

#include "polyad/inspect.hpp"
#include "polyad/require.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

using ByName = std::map<std::string, Json>;

// Runs a blank input through the layer, and notes the shape after each of its parts.
Tensor note_outputs(const std::string& name, const Layer& layer, Tensor x, ByName& outputs) {
  if (dynamic_cast<const Sequential*>(&layer) != nullptr) {
    for (const auto& [part, child] : layer.children())
      x = note_outputs(join_text(name, '.', part), dynamic_cast<const Layer&>(*child), x, outputs);
  } else {
    x = layer(x);
  }
  outputs[name] = std::vector(x.shape().begin() + 1, x.shape().end());
  return x;
}

ByName output_shapes(const Autoencoder& network) {
  const NoGrad no_grad;
  const Tensor picture = zeros(batch_of(1, network.frame().padded()));
  const Tensor code = zeros({1, network.options().latent});
  const NamedTensors inputs{
      {"encoder", picture},
      {"classifier", picture},
      {"decoder", network.decoder_input(code, label_batch(network.table(), all_rows(1)))},
      {"label_decoder", code}};
  ByName outputs;
  for (const auto& [name, child] : network.children()) {
    const auto* const layer = dynamic_cast<const Layer*>(child.get());
    if (layer != nullptr && inputs.contains(name))
      note_outputs(name, *layer, inputs.at(name), outputs);
  }
  return outputs;
}

// A term of the prior knows its attributes by number only.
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

Json layers_json(const Vae& model) {
  const Autoencoder& network = *model.state().network;
  ByName outputs = output_shapes(network);
  std::map<std::string, std::string> attributes = term_attributes(network);
  Json layers = Json::array();
  for (const LayerSummary& layer : summarize(network)) {
    if (layer.name.empty()) continue;
    const std::string& names = attributes[layer.name];
    const char* const gap = names.empty() || layer.description.empty() ? "" : ": ";
    layers.push_back(Json::object({{"name", layer.name},
                                   {"type", layer.type},
                                   {"description", join_text(names, gap, layer.description)},
                                   {"parameters", layer.parameters},
                                   {"output", outputs[layer.name]}}));
  }
  return layers;
}

}  // namespace polyad
