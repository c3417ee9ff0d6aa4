// Listing a module's layers.
#include <cxxabi.h>

#include <cstdlib>
#include <ostream>
#include <typeinfo>

#include "nn/paths.hpp"
#include "polyad/inspect.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

// Without its namespaces and template arguments.
std::string class_name(const Module& module) {
  const char* const mangled = typeid(module).name();
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  std::string name = readable != nullptr ? readable.get() : mangled;
  if (name.ends_with('>')) name.erase(name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

void add_layers(const std::string& name, const Module& module, std::vector<LayerSummary>& layers) {
  std::int64_t parameters = 0;
  for (const Tensor& parameter : module.parameters()) parameters += parameter.size();
  layers.push_back({name, class_name(module), module.description(), parameters});
  for (const auto& [part, child] : module.children())
    add_layers(joined_path(name, part), *child, layers);
}

}  // namespace

std::vector<LayerSummary> summarize(const Module& module) {
  std::vector<LayerSummary> layers;
  add_layers("", module, layers);
  return layers;
}

std::string to_string(const Module& module) {
  AlignedTable table({"layer", "type", "parameters", "description"});
  for (const LayerSummary& layer : summarize(module)) {
    table.add_row({layer.name.empty() ? "(all)" : layer.name, layer.type, grouped(layer.parameters),
                   layer.description});
  }
  return to_string(table);
}

std::ostream& operator<<(std::ostream& stream, const Module& module) {
  return stream << to_string(module);
}

}  // namespace polyad
