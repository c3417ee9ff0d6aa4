// Checks of an optimizer's arguments.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "autograd/state.hpp"
#include "polyad/require.hpp"

namespace polyad {

inline void require_not_negative(const char* optimizer, const char* name, double value) {
  require(value >= 0 && std::isfinite(value), optimizer, ": ", name, " must be at least 0, not ",
          value);
}

inline void require_decay_rate(const char* optimizer, const char* name, double value) {
  require(value >= 0 && value < 1, optimizer, ": ", name, " must be at least 0 and below 1, not ",
          value);
}

inline void require_distinct_parameters(const char* optimizer,
                                        const std::vector<Tensor>& parameters) {
  // Sorted, since clipping checks all the parameters at every step.
  PoolVector<const detail::Storage*> storages;
  for (const Tensor& parameter : parameters) {
    if (parameter.defined()) storages.push_back(storage_of(parameter));
  }
  std::ranges::sort(storages);
  for (const Tensor& parameter : parameters) {
    require(parameter.requires_grad(), optimizer,
            ": a parameter does not require a gradient. Call set_requires_grad() on it");
    require(is_leaf(parameter), optimizer, ": a parameter of shape ", parameter.shape(),
            " is the result of an op. Make a leaf of it with detach().set_requires_grad()");
    require(std::ranges::equal_range(storages, storage_of(parameter)).size() == 1, optimizer,
            ": a parameter of shape ", parameter.shape(), " is given twice");
  }
}

}  // namespace polyad
