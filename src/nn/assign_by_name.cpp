#include "nn/assign_by_name.hpp"

#include "polyad/require.hpp"

namespace polyad {

void require_matching(const char* op, const NamedTensors& given, const NamedShapes& expected) {
  std::string faults;
  for (const auto& [name, shape] : expected) {
    const auto source = given.find(name);
    if (source == given.end() || !source->second.defined()) {
      faults += join_text("\n  tensor '", name, "' is missing");
    } else if (source->second.shape() != shape) {
      faults +=
          join_text("\n  tensor '", name, "' has shape ", source->second.shape(), ", not ", shape);
    }
  }
  for (const auto& [name, source] : given) {
    if (!expected.contains(name)) faults += join_text("\n  tensor '", name, "' is unexpected");
  }
  if (faults.empty()) return;
  const bool is_alone = faults.rfind('\n') == 0;
  reject(op, ": ", is_alone ? faults.substr(3) : "several tensors do not match:" + faults);
}

void assign_by_name(const char* op, const NamedTensors& from, const NamedTensors& to) {
  NamedShapes expected;
  for (const auto& [name, target] : to) expected[name] = target.shape();
  require_matching(op, from, expected);
  for (const auto& [name, target] : to) Tensor(target).assign(from.at(name));
}

}  // namespace polyad
