// The flags that shape a VAE, shared by training, the benchmarks and the recipes.
#pragma once

#include <vector>

#include "cli/command.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// --width, --latent, --batch and --batch-norm.
std::vector<Flag> network_flags(const VaeOptions& defaults);
VaeOptions with_network_flags(const Arguments& arguments, VaeOptions options);

/// The network flags and the other settings of training, apart from those that choose the pictures.
std::vector<Flag> training_flags();
VaeOptions training_options(const Arguments& arguments);

Flag sampling_flag();
VaeSampling sampling_of(const Arguments& arguments);

}  // namespace polyad::cli
