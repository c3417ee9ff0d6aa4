// Choosing a device. A static program links the devices only if it calls one of these.
#include "backend/cuda/instances.hpp"
#include "core/pool.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

Device* open_device(std::string_view name) {
  if (name == "cpu") return nullptr;
  if (name == "cuda") return &cuda::device();
  if (name == "emulated") return &emulated::device();
  reject("there is no device called '", name, "'. Choose one of: cpu, cuda, emulated");
}

void release_chosen_cache() {
  if (Device* const device = chosen_device()) device->release_cache();
}

}  // namespace

std::vector<std::string> available_devices() try {
  cuda::device();
  return {"cpu", "cuda", "emulated"};
} catch (const std::exception&) {  // A GPU may also be too full to open.
  return {"cpu", "emulated"};
}

std::string_view active_device() {
  const Device* const device = chosen_device();
  return device != nullptr ? device->name() : "cpu";
}

void use_device(std::string_view name) {
  detail::chosen_device = open_device(name);
  release_device_cache = release_chosen_cache;
}

}  // namespace polyad
