// The man page and the shells' completions. They are made from the program's own table of
// commands, so they cannot fall behind it.
#pragma once

#include <string>

namespace polyad::cli {

std::string man_page();
std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();

}  // namespace polyad::cli
