#!/bin/sh
# Usage: embed.sh RECIPE.json... > recipes.cpp
# Puts the recipes into the program, so that it needs no files beside it.
set -eu

echo '#include "cli/commands/recipe.hpp"'
echo 'std::vector<polyad::cli::EmbeddedFile> polyad::cli::embedded_recipes() {'
echo '  return {'
for file in "$@"; do
  printf '{"%s", R"recipe(' "$(basename "$file" .json)"
  cat "$file"
  echo ')recipe"},'
done
echo '  };'
echo '}'
