// The experiments of `polyad reproduce`. Each is a file data/recipes/NAME.json, which the build
// embeds in the program. It holds a one-line "summary", the name of a "runner", and that runner's
// settings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace polyad::cli {

struct Recipe {
  std::string name;
  Json settings;
};

/// The code that runs one kind of recipe.
struct RecipeRunner {
  std::string name;
  /// Added to those of `polyad reproduce`. Runners may share a flag.
  std::vector<Flag> flags;
  /// Writes its pictures and tables to `folder`, and must claim each of them first. Returns the
  /// object that --json prints.
  Json (*run)(const Recipe& recipe, const std::string& folder, const Arguments& arguments,
              Console& console) = nullptr;
};

struct RunnerRegistration {
  explicit RunnerRegistration(RecipeRunner runner);
};

struct EmbeddedFile {
  std::string_view name;  ///< Without folder and extension.
  std::string_view text;
};

/// Defined in a source file that the build generates.
std::vector<EmbeddedFile> embedded_recipes();

}  // namespace polyad::cli
