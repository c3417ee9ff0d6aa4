#include "cli/vae/model_report.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "cli/vae/trust.hpp"
#include "polyad/inspect.hpp"

namespace polyad::cli {
namespace {

constexpr std::size_t strongest_shown = 3;

Json shape_json(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }

Json effects_json(const Vae& model) {
  Json effects = Json::array();
  for (const VaeEffect& effect : vae_effects(model)) {
    Json strongest = Json::array();
    for (const VaeEffect::Part& part :
         std::span(effect.parts).first(std::min(effect.parts.size(), strongest_shown))) {
      strongest.push_back(
          Json::object({{"combination", model.describe(part.values)}, {"size", part.size}}));
    }
    effects.push_back(Json::object(
        {{"attributes", effect.attributes}, {"size", effect.size}, {"strongest", strongest}}));
  }
  return effects;
}

Json missing_json(const Vae& model) {
  Json missing = Json::array();
  for (const CombinationReport& report : model.combinations()) {
    if (report.pictures > 0) continue;
    missing.push_back(Json::object({{"combination", model.describe(report.values)},
                                    {"determined", report.determined},
                                    {"trust", report.trust},
                                    {"redrawn", report.redrawn}}));
  }
  return missing;
}

Json show_layers(const Vae& model, Console& console) {
  const std::vector<VaeLayerSummary> summaries = summarize(model);
  AlignedTable table({"layer", "type", "output", "parameters", "description"});
  Json layers = Json::array();
  for (const VaeLayerSummary& layer : std::span(summaries).subspan(1)) {  // The first is the whole.
    table.add_row({layer.name, layer.type, layer.output ? to_string(*layer.output) : "",
                   grouped(layer.parameters), layer.description});
    layers.push_back(Json::object({{"name", layer.name},
                                   {"type", layer.type},
                                   {"description", layer.description},
                                   {"parameters", layer.parameters},
                                   {"output", layer.output ? shape_json(*layer.output) : Json()}}));
  }
  console.print('\n', table);
  console.print(grouped(summaries.front().parameters), " trained parameters in all");
  return layers;
}

void print_effects(const Json& effects, Console& console) {
  if (effects.items().empty()) return;
  AlignedTable table({"effect on the prior's mean", "size", "strongest at", "size there"});
  for (const Json& effect : effects.items()) {
    std::string name = printable(joined(effect.at("attributes").as_strings(), " x "));
    std::string size = fixed(effect.at("size").as_number(), 3);
    for (const Json& entry : effect.at("strongest").items()) {
      table.add_row({std::exchange(name, ""), std::exchange(size, ""),
                     printable(entry.at("combination").as_string()),
                     fixed(entry.at("size").as_number(), 3)});
    }
  }
  console.print('\n', table,
                "\nA size is a length in the latent space, where the prior's deviation is 1");
}

void print_missing(const Json& missing, Console& console) {
  if (missing.items().empty()) return;
  AlignedTable table({"missing combination", "determined", "trust"});
  for (const Json& entry : missing.items()) {
    table.add_row({printable(entry.at("combination").as_string()),
                   entry.at("determined").as_bool() ? "yes" : "no",
                   trust_text(entry.at("trust").as_number())});
  }
  console.print('\n', table);
}

}  // namespace

Json model_json(const Vae& model) {
  const std::map<std::string, std::string> metadata = model.metadata();
  Json result = Json::object({{"settings", Json::parse(metadata.at("settings"))},
                              {"attributes", attributes_json(model.attributes())},
                              {"picture_shape", shape_json(model.picture_shape())},
                              {"parameters", model.parameter_count()},
                              {"finished", model.finished()},
                              {"step", model.step()},
                              {"steps", model.steps()},
                              {"effects", effects_json(model)},
                              {"missing", missing_json(model)}});
  if (metadata.contains("fit")) {
    const Json fit = Json::parse(metadata.at("fit"));
    result["completion"] = fit.at("completion");
    result["residuals_shared_over"] = fit.at("shared_over");
  }
  return result;
}

Json show_vae(const Vae& model, Console& console) {
  Json result = model_json(model);
  result["layers"] = show_layers(model, console);
  print_effects(result.at("effects"), console);
  print_missing(result.at("missing"), console);
  return result;
}

}  // namespace polyad::cli
