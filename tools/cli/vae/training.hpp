// Training a VAE as `vae train` and the recipes do: with notes, previews and checkpoints.
#pragma once

#include <cstddef>
#include <string>

#include "cli/terminal/console.hpp"
#include "experiments/vae/labelled_images.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// The most combinations that a note or a table lists.
constexpr std::size_t most_listed_combinations = 40;

/// Claims the model's file, and its checkpoint and previews beside it.
void claim_training_files(const std::string& model_path, bool previews);

/// Trains with progress, the table of counts and previews. A signal saves the run and throws.
Vae train_and_show(const LabelledImages& data, const VaeOptions& options, VaeRun run, bool previews,
                   Console& console);

}  // namespace polyad::cli
