// The files that training a VAE writes: the model, and its checkpoint and previews beside it.
#pragma once

#include <string>

namespace polyad::cli {

struct PreviewPaths {
  std::string samples, losses;
};

PreviewPaths preview_paths(const std::string& model_path);

void claim_training_files(const std::string& model_path, bool previews);

}  // namespace polyad::cli
