// Checking a model's options, and storing them. training/defaults.hpp chooses those left open.
#pragma once

#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad {

/// Throws InputError for an option out of range.
void check_options(const VaeOptions& options);

Json settings_json(const VaeOptions& options);
VaeOptions parse_settings(const Json& settings, const VaeNetworks& networks);

}  // namespace polyad
