// Prints the file that it is given the name of. The build runs this; it is not installed.
#include <cstdio>
#include <map>
#include <string_view>

#include "manual.hpp"

int main(int argc, char** argv) {
  using namespace polyad::cli;
  const std::map<std::string_view, std::string (*)()> files = {{"polyad.1", man_page},
                                                               {"polyad.bash", bash_completion},
                                                               {"polyad.zsh", zsh_completion},
                                                               {"polyad.fish", fish_completion}};
  if (argc != 2 || !files.contains(argv[1])) {
    std::fputs("Usage: write-manual polyad.1|polyad.bash|polyad.zsh|polyad.fish\n", stderr);
    return 2;
  }
  return std::fputs(files.at(argv[1])().c_str(), stdout) < 0 || std::fflush(stdout) != 0 ? 1 : 0;
}
