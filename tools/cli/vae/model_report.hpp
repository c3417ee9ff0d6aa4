// What the commands say about a trained VAE.
#pragma once

#include <vector>

#include "cli/terminal/console.hpp"
#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// The JSON keys of `polyad vae train` from "settings" on. docs/command-line.md lists them.
Json model_json(const Vae& model);

/// Prints the layers, the effects and the missing combinations, as `polyad inspect` does. Returns
/// model_json() with "layers" added.
Json show_vae(const Vae& model, Console& console);

}  // namespace polyad::cli
