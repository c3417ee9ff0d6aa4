// Choosing the CPU or the GPU by name.
//
// Nothing here may refer to the emulated device. A static program links that only through
// detail::use_emulated_device(), in emulated/emulated_device.cpp.
#include <exception>

#include "backend/cuda/instances.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {

std::vector<std::string> available_devices() try {
  cuda::device();
  return {"cpu", "cuda", "emulated"};
} catch (const std::exception&) {  // A GPU may also be too full to open.
  return {"cpu", "emulated"};
}

void detail::use_hardware_device(std::string_view name) {
  require(name == "cpu" || name == "cuda", "there is no device called '", name,
          "'. Choose one of: cpu, cuda, emulated");
  choose_device(name == "cuda" ? &cuda::device() : nullptr);
}

}  // namespace polyad
