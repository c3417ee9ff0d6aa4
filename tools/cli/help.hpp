// The --help pages, made from the commands' descriptions.
#pragma once

#include <string>

#include "command.hpp"

namespace polyad::cli {

/// Lists the commands whose first word is `family`, or all of them if it is empty.
std::string overview(const std::string& family);

std::string help_for(const Command& command);

}  // namespace polyad::cli
