// polyad inspect
#include <algorithm>
#include <map>
#include <variant>

#include "cli/command.hpp"
#include "cli/gmm/report.hpp"
#include "cli/vae/model_report.hpp"
#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"
#include "polyad/text.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {
namespace {

// Metadata is text, but much of it is JSON, which reads better as such.
Json structured(const std::string& text) try {
  return text.starts_with('{') || text.starts_with('[') ? Json::parse(text) : Json(text);
} catch (const InputError&) {
  return text;
}

// The value on one line, without JSON's punctuation.
std::string brief(const Json& value) {
  if (value.type() == Json::Type::string) return value.as_string();
  if (value.type() == Json::Type::real) return format_number(value.as_number());
  if (value.type() < Json::Type::array) return value.dump();
  std::vector<std::string> parts;
  for (const Json& item : value.items()) {
    const std::string key =
        value.type() == Json::Type::object ? value.keys()[parts.size()] + ' ' : "";
    parts.push_back(key + brief(item));
  }
  return joined(parts);
}

// An object gets a row for each key, and a list of objects gets a row for each item.
void add_settings(AlignedTable& table, const std::string& name, const Json& value) {
  const auto is_object = [](const Json& item) { return item.type() == Json::Type::object; };
  if (is_object(value)) {
    for (std::size_t i = 0; i < value.keys().size(); ++i) {
      add_settings(table, join_text(name, name.empty() ? "" : ".", value.keys()[i]),
                   value.items()[i]);
    }
  } else if (name == "candidates" && value.type() == Json::Type::array) {
    table.add_row({name, join_text(value.items().size(), ", which --json lists")});
  } else if (value.type() == Json::Type::array && std::ranges::any_of(value.items(), is_object)) {
    for (const Json& item : value.items()) table.add_row({printable(name), printable(brief(item))});
  } else {
    table.add_row({printable(name), printable(brief(value))});
  }
}

Json show_mixture(const Mixture& mixture, Console& console) {
  console.print();
  print_components(mixture, console);
  console.print(grouped(mixture.free_parameters()), " free parameters");
  Json shown = mixture_json(mixture);
  shown["columns"] = column_names(mixture);
  return shown;
}

using Opened = std::variant<std::monostate, Mixture, Vae>;

// Loads the file as a mixture or a VAE, which finds any damage before anything is printed.
Opened open_as_its_kind(const ModelFile& file) {
  if (file.text("kind") == "gmm") return load_mixture(file);
  if (file.text("kind") != "vae") return {};
  // Only the program that has its author's networks can open such a model.
  const Json settings = structured(file.text("settings"));
  if (settings.type() == Json::Type::object && settings.at("networks") == Json("custom")) return {};
  return load_vae(file);
}

Json show_learned(const Opened& model, Console& console) {
  if (const Vae* const vae = std::get_if<Vae>(&model)) return show_vae(*vae, console);
  const Mixture* const mixture = std::get_if<Mixture>(&model);
  return mixture != nullptr ? show_mixture(*mixture, console) : Json();
}

Json inspect(const Arguments& arguments, Console& console) {
  const ModelFile model = read_model_file(arguments.text("MODEL"));
  const bool is_polyad =
      model.metadata.contains("kind") && model.metadata.contains("format_version");
  if (is_polyad) model.require_kind(model.text("kind"));
  const Opened opened = is_polyad ? open_as_its_kind(model) : Opened();

  Json metadata = Json::object(), tensors = Json::array(), parts = Json::object();
  for (const auto& [key, text] : model.metadata) metadata[key] = structured(text);
  std::vector<std::string> names;
  for (const auto& [name, values] : model.tensors) names.push_back(name);
  std::ranges::sort(names, natural_less);

  AlignedTable settings, listing({"tensor", "type", "shape", "values"}), totals({"part", "values"});
  std::map<std::string, std::int64_t> part_sizes;
  std::int64_t total = 0;
  for (const std::string& name : names) {
    const Tensor& values = model.tensors.at(name);
    const Shape& shape = values.shape();
    listing.add_row(
        {printable(name), to_string(values.dtype()), to_string(shape), grouped(values.size())});
    tensors.push_back(Json::object({{"name", name},
                                    {"dtype", to_string(values.dtype())},
                                    {"shape", std::vector(shape.begin(), shape.end())},
                                    {"size", values.size()}}));
    part_sizes[name.substr(0, name.find('.'))] += values.size();
    total += values.size();
  }
  for (const auto& [part, size] : part_sizes) {
    totals.add_row({printable(part), grouped(size)});
    parts[part] = size;
  }
  add_settings(settings, "", metadata);

  console.print(model.source, ": ",
                is_polyad ? "a Polyad model of the kind " + in_quotes(model.text("kind"))
                          : "a safetensors file from elsewhere",
                ", with ", grouped(total), " values in ", names.size(), " tensors");
  if (!model.metadata.empty()) console.print('\n', settings);
  const Json learned = show_learned(opened, console);
  if (learned.is_null() || arguments.has("--tensors")) {
    if (!names.empty()) console.print('\n', listing);
    if (part_sizes.size() < names.size()) console.print('\n', totals);
  }
  return Json::object({{"kind", is_polyad ? Json(model.text("kind")) : Json()},
                       {"format_version", is_polyad ? Json(model.text("format_version")) : Json()},
                       {"metadata", metadata},
                       {"tensors", tensors},
                       {"parts", parts},
                       {"values", total},
                       {"parameters", learned.is_null() ? Json(total) : learned.at("parameters")},
                       {"learned", learned}});
}

const Registration inspect_command(
    {.name = "inspect",
     .summary = "Show a model's settings, layers and what it has learned",
     .operands = {{"MODEL", "a model, or any other safetensors file"}},
     .flags = {{"--tensors", "", "also list a model's tensors, as for any other file"}},
     .details = "For a VAE it shows each layer with its parameter count, the size of each "
                "attribute's effect and of each interaction, and the missing combinations. For a "
                "mixture it shows the components.",
     .examples = {"polyad inspect model.safetensors"},
     .run = inspect});

}  // namespace
}  // namespace polyad::cli
