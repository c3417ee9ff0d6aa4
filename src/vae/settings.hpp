// Checking a model's options, and storing them. training/defaults.hpp chooses those left open.
#pragma once

#include <cstdint>
#include <vector>

#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad {

constexpr std::int64_t default_latent = 32;

/// Throws InputError for an option out of range.
void check_options(const VaeOptions& options);

Json settings_json(const VaeOptions& options);
VaeOptions parse_settings(const Json& settings, const VaeNetworks& networks);

}  // namespace polyad
