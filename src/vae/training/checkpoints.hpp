// Where an unfinished run is kept.
#pragma once

#include <optional>
#include <string>

#include "polyad/vae.hpp"

namespace polyad {

/// The model's own path, so that it always holds something that opens; but beside it if that
/// would replace anything other than an earlier checkpoint. Empty for a device or a pipe.
std::string checkpoint_path(const std::string& model_path);

/// Where a run would keep the file that it finds in the place of its checkpoints: the first name
/// of MODEL.earlier, MODEL.earlier.2 and so on that is free.
std::string set_aside_path(const std::string& model_path);

/// The options of the saved run that `run` would resume, if there is one. Every rank calls it.
std::optional<VaeOptions> options_to_resume(const VaeRun& run);

}  // namespace polyad
