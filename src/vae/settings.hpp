// Checking a model's options, choosing those left open, and storing them.
#pragma once

#include "polyad/json.hpp"
#include "polyad/vae.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

constexpr std::int64_t default_latent = 32;

/// Throws InputError for an option out of range.
void check_options(const VaeOptions& options);

/// Fills in each 0 from the data.
VaeOptions choose_settings(VaeOptions options, const TrainingSet& set);

/// Fills in each 0 from an earlier run's options.
VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options);

/// How many nats per picture separate a decoder that draws the average picture from a perfect one.
double explainable_nats(const TrainingSet& set);

Json attributes_json(const std::vector<Attribute>& attributes);
Json settings_json(const VaeOptions& options);
VaeOptions parse_settings(const Json& settings, const VaeNetworks& networks);

}  // namespace polyad
