// Finding the layers whose features are a flattened picture. PyTorch orders those differently, and
// no shape shows it.
#pragma once

#include "polyad/pytorch.hpp"

namespace polyad {

template <class... Kinds>
bool is_any(const Module& module) {
  return ((dynamic_cast<const Kinds*>(&module) != nullptr) || ...);
}

/// A module and its path within the one that is being loaded.
struct PlacedModule {
  std::string path;
  const Module* module;
  const Module* chain;  ///< The outermost module that it reaches through Sequentials alone.
};

/// The options, with the flat inputs and outputs that the layers show. Throws where they leave
/// doubt. `layers` are the modules without children, in the order in which they were added.
PyTorchOptions with_flat_pictures(const std::vector<PlacedModule>& layers,
                                  const PyTorchOptions& options);

}  // namespace polyad
