// The names of modules and tensors within a network, such as "encoder.0.weight".
#pragma once

#include <string>

namespace polyad {

inline std::string joined_path(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + '.' + name;
}

}  // namespace polyad
