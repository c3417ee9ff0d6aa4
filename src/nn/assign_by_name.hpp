// Restoring saved tensors, all or nothing.
#pragma once

#include "polyad/tensor.hpp"

namespace polyad {

using NamedShapes = std::map<std::string, Shape>;

/// Throws, with a list of all that is missing, unexpected or of another shape.
void require_matching(const char* op, const NamedTensors& given, const NamedShapes& expected);

/// Copies each tensor's values into the one of the same name, once all names and shapes match.
void assign_by_name(const char* op, const NamedTensors& from, const NamedTensors& to);

}  // namespace polyad
