// The starting values of a layer's weights.
#pragma once

#include "polyad/tensor.hpp"

namespace polyad {

void require_sizes(const char* layer, std::int64_t in, std::int64_t out);

/// Uniform within 1 / sqrt(fan_in).
Tensor initial_values(const Shape& shape, std::int64_t fan_in, Rng& rng);

/// While one lives, the layers that this thread makes get weights of unspecified values. Drawing
/// them would be a quarter of the time that loading a model takes.
class BlankWeights {
 public:
  BlankWeights();
  ~BlankWeights();
  BlankWeights(const BlankWeights&) = delete;
  BlankWeights& operator=(const BlankWeights&) = delete;
};

}  // namespace polyad
