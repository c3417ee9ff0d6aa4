// A VAE's layers, as data for people and programs.
#pragma once

#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad {

/// For each layer its "name", "type", "description" and "parameters", and as "output" the shape
/// of its result for one picture, or null.
Json layers_json(const Vae& model);

}  // namespace polyad
