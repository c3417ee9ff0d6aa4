// The --help pages, made from the commands' descriptions.
#pragma once

#include <string>

#include "cli/command.hpp"

namespace polyad::cli {

/// Lists the commands whose first word is `family`, or all of them if it is empty.
std::string overview(const std::string& family);

std::string help_for(const Command& command);

/// Such as "polyad gmm fit TABLE --out MODEL [flags]".
std::string synopsis(const Command& command);
/// Such as "-k, --components N|auto".
std::string flag_term(const Flag& flag);

}  // namespace polyad::cli
