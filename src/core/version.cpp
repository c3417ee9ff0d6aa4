#include "polyad/runtime.hpp"

namespace polyad {

std::string_view version() { return "0.1.0"; }

}  // namespace polyad
