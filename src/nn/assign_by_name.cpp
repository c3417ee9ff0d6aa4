#include "nn/assign_by_name.hpp"

#include "polyad/require.hpp"

namespace polyad {

void assign_by_name(const char* op, const NamedTensors& from, const NamedTensors& to) {
  for (const auto& [name, target] : to) {
    const auto source = from.find(name);
    require(source != from.end() && source->second.defined(), op, ": tensor '", name,
            "' is missing");
    require(source->second.shape() == target.shape(), op, ": tensor '", name, "' has shape ",
            source->second.shape(), ", not ", target.shape());
  }
  for (const auto& [name, source] : from)
    require(to.contains(name), op, ": tensor '", name, "' is unexpected");
  for (const auto& [name, target] : to) Tensor(target).assign(from.at(name));
}

}  // namespace polyad
