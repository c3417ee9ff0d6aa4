// Loading a network's weights as PyTorch saved them. docs/porting.md has the details.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "polyad/nn.hpp"

#pragma GCC visibility push(default)
namespace polyad {

struct PyTorchOptions {
  /// From the path of a layer or a tensor here to its path there, where they differ. The path of
  /// the whole network is "".
  std::map<std::string, std::string> names = {};
  /// Tensors or layers there that are not wanted. The same layers here keep their values.
  std::vector<std::string> ignored = {};
  /// PyTorch flattens a picture channel by channel, and Polyad pixel by pixel. So these give the
  /// picture's channels for each layer that reads a flat picture, or that makes one. With 1, the
  /// order stays. Loading fills these in or asks for them where the layers suggest a need.
  std::map<std::string, std::int64_t> flat_inputs = {};
  std::map<std::string, std::int64_t> flat_outputs = {};
};

/// Copies in a state_dict(), as from `read_model_file(path).tensors`, converting its names and
/// layouts. Throws, with nothing changed, and lists all that does not match. A parameter that you
/// registered yourself is copied as it is.
void load_pytorch_state(Module& module, const NamedTensors& state,
                        const PyTorchOptions& options = {});

}  // namespace polyad
#pragma GCC visibility pop
