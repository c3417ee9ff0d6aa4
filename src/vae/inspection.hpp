// What a model has learned, as data for people and programs.
#pragma once

#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad {

/// Has "settings", "attributes", "picture_shape", "parameters", "finished", "step", "steps",
/// "effects" (each term of M(y), with its root mean square length and where it is longest),
/// "missing" (each missing combination with its trust), and for a fitted model "completion" and
/// "residuals_shared_over".
Json inspect_vae(const Vae& model);

}  // namespace polyad
