#include "cli/vae/training_files.hpp"

#include "cli/files/output_kinds.hpp"
#include "cli/job.hpp"
#include "vae/training/checkpoints.hpp"

namespace polyad::cli {
namespace {

bool is_checkpoint(std::string_view bytes) {
  const Json training = Json::parse(model_metadata(bytes, "vae").at("training").as_string());
  return !training.at("finished").as_bool();
}

}  // namespace

PreviewPaths preview_paths(const std::string& model_path) {
  const std::string_view extension = ".safetensors";
  const std::string stem = model_path.substr(
      0, model_path.size() - (has_extension(model_path, extension) ? extension.size() : 0));
  return {stem + ".preview.png", stem + ".loss.png"};
}

void claim_training_files(const std::string& model_path, bool previews) {
  if (!is_first_rank()) return;
  outputs().claim(model_path, model_of_kind("vae"));
  const std::string checkpoint = checkpoint_path(model_path);
  if (checkpoint.empty()) return;  // A model that goes to a pipe has nothing beside it.
  if (checkpoint != model_path) outputs().claim(checkpoint, is_checkpoint);
  if (!previews) return;
  const auto [samples, losses] = preview_paths(model_path);
  outputs().claim(samples, is_drawn_png);
  outputs().claim(losses, is_drawn_png);
}

}  // namespace polyad::cli
