#include "polyad/version.h"

#include "polyad/runtime.hpp"

namespace polyad {

std::string_view version() { return POLYAD_VERSION; }

}  // namespace polyad
