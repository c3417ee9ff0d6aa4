#include <algorithm>
#include <map>

#include "command.hpp"
#include "io/names.hpp"
#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"
#include "vae/inspection.hpp"

namespace polyad::cli {
namespace {

/// Metadata is text, but much of it is JSON, which reads better as such.
Json structured(const std::string& text) try {
  return text.starts_with('{') || text.starts_with('[') ? Json::parse(text) : Json(text);
} catch (const InputError&) {
  return text;
}

void add_settings(TextTable& table, const std::string& name, const Json& value) {
  if (value.type() == Json::Type::object) {
    for (std::size_t i = 0; i < value.keys().size(); ++i) {
      add_settings(table, join_text(name, name.empty() ? "" : ".", value.keys()[i]),
                   value.items()[i]);
    }
  } else if (value.type() == Json::Type::array && !value.items().empty() &&
             value.items()[0].type() == Json::Type::object) {
    for (std::size_t i = 0; i < value.items().size(); ++i)
      add_settings(table, join_text(name, '.', i), value.items()[i]);
  } else {
    table.add_row({printable(name), printable(value.type() == Json::Type::string ? value.as_string()
                                                                                 : value.dump(1))});
  }
}

Json inspect(const Arguments& arguments, Console& console) {
  const ModelFile model = read_model_file(arguments.text("MODEL"));
  const bool is_polyad =
      model.metadata.contains("kind") && model.metadata.contains("format_version");
  if (is_polyad) model.require_kind(model.text("kind"));

  Json metadata = Json::object(), tensors = Json::array(), parts = Json::object();
  for (const auto& [key, text] : model.metadata) metadata[key] = structured(text);
  std::vector<std::string> names;
  for (const auto& [name, values] : model.tensors) names.push_back(name);
  std::ranges::sort(names, natural_less);

  TextTable settings, listing({"tensor", "type", "shape", "values"}), totals({"part", "values"});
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
  if (!names.empty()) console.print('\n', listing);
  if (part_sizes.size() < names.size()) console.print('\n', totals);
  return Json::object({{"kind", is_polyad ? Json(model.text("kind")) : Json()},
                       {"format_version", is_polyad ? Json(model.text("format_version")) : Json()},
                       {"metadata", metadata},
                       {"tensors", tensors},
                       {"parts", parts},
                       {"parameters", total}});
}

const Registration inspect_command(
    {.name = "inspect",
     .summary = "Show a model's kind, settings, tensors and parameter counts",
     .operands = {{"MODEL", "a model, or any other safetensors file"}},
     .examples = {"polyad inspect model.safetensors"},
     .run = inspect});

}  // namespace
}  // namespace polyad::cli
