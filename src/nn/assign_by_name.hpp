// Restoring saved tensors, all or nothing.
#pragma once

#include "polyad/tensor.hpp"

namespace polyad {

/// Copies each tensor's values into the one of the same name, once all names and shapes match.
void assign_by_name(const char* op, const NamedTensors& from, const NamedTensors& to);

}  // namespace polyad
